"""A small application. Its text is the candidate too, whole or with one fault."""

SIZES = {"cup": 9, "pot": 10, "jar": 100, "tub": 25}


def create():
    items = [{"id": index, "name": name, "size": size} for index, (name, size) in enumerate(SIZES.items(), 1)]

    def listed(query):
        found = items
        if "size_gte" in query:
            found = [it for it in found if it["size"] >= int(query["size_gte"])]
        if "sort" in query:
            found = sorted(found, key=lambda it: it[query["sort"]])
        return list(found)

    def handle(request):
        query = dict(pair.split("=") for pair in (request.query or "").split("&") if pair)
        if request.path == "/items":
            return listed(query)
        for item in items:
            if request.path == f"/items/{item['id']}":
                return item
        return 404, {"error": "missing"}

    return handle
