"""Words of English and of API fashion. For the learner a word only makes a reading cheaper; the recordings decide."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# What a route does

READ_VERBS = _words(
    "get list search query find filter count paginate lookup aggregate stats show info describe fetch read"
)
CREATE_VERBS = _words("create add new insert register copy clone duplicate")
DELETE_VERBS = _words("delete remove destroy purge drop")
UPDATE_VERBS = _words("update edit set modify patch rename")
VERBS = READ_VERBS | CREATE_VERBS | DELETE_VERBS | UPDATE_VERBS
PROCEDURE_VERBS = {verb: verb for verb in sorted(VERBS | {"put"})} | {
    word: verb
    for verb, words in {
        "get": "tell retrieve view load select is has exists check",
        "list": "browse scan",
        "put": "upsert save",
        "update": "write change",
        "delete": "unlink",
    }.items()
    for word in words.split()
}
"""For each verb in the name of an operation, the one of a route that does the same."""
PREPOSITIONS = _words("by to from for of")
QUANTIFIERS = _words("all one many")
PROCEDURE_NAMES = _words("action method op operation cmd command function")
"""Of a parameter that may say which operation a call is."""
ROUTE_FILLERS = VERBS | _words("all by bulk batch")
ROUTE_WORDS = ROUTE_FILLERS | _words("api admin me self current settings health version versions json")
"""Segments that stay part of a route, even if some entity is called so."""

# What a field holds

OWN_KEYS = ("id", "uid", "pk", "uuid", "guid", "gid", "sid")
NATURAL_KEYS = ("key", "slug", "name", "username", "login", "code", "handle", "sku", "path", "email", "alias", "number")
LABELS = _words("name title slug login username label code key email")
"""Fields by which people name an entity."""
COUNT_WORDS = _words("count total num number size n")
CREATION_WORDS = _words("created creation inserted added joined")
CHANGE_WORDS = _words("updated modified update changed edited mtime")
VERSION_WORDS = _words("version rev revision etag")
STATE_WORDS = _words("status state stage type kind visibility role mode priority")
LINK_ORDERS = ("set", "connect", "add", "link")
UNLINK_ORDERS = ("disconnect", "remove", "unlink")
"""The members of an object that is sent for a reference, and says what to do with the entities in it."""
FLAG_PREFIXES = _words("is has")

# What a query asks

LIMIT_NAMES = _words("limit perpage pagesize size maxresults max top take count first maxitems rows length maxsize n")
OFFSET_NAMES = _words("offset skip start from startindex startat first")
END_NAMES = _words("end")
PAGE_NAMES = _words("page pagenumber pagenum p number")
AFTER_NAMES = _words("after startingafter sinceid afterid cursor marker since afterentryid")
SORT_NAMES = _words("sort order orderby ordering sortby sortfield sortkey o")
DIRECTION_NAMES = _words("order direction dir sortorder sortdirection sortdir descending desc reverse sortreverse")
SEARCH_NAMES = _words("q query search term keyword keywords text searchterm s")
CONDITION_NAMES = _words("filter filters where q query selector search")
PICK_NAMES = _words("fields select columns only attributes field props")
OMIT_NAMES = _words("omit exclude")
QUERY_FILLERS = _words("condition filter filters where q by selector query pagination attribute attributes and with")
"""Words that stand around a field's name in a parameter."""
OPERATOR_NAMES = ("operator", "op", "opr", "option")
EVERYTHING = _words("all any *")
DESCENDING = _words("desc descending b backward backwards down -1 true")
ASCENDING = _words("asc ascending f forward forwards up 1 false")

OPERATORS = {
    word: operator
    for operator, words in {
        "eq": "eq exact equal equals is = == :",
        "ieq": "iexact eqi ie",
        "ne": "ne neq not n notequal isnot != <> :-",
        "gt": "gt after greaterthan greater since > :>",
        "gte": "gte ge min from >= :>=",
        "lt": "lt before lessthan less < :<",
        "lte": "lte le max to until <= :<=",
        "in": "in any anyof containsany",
        "nin": "nin notin notany exclude",
        "all": "all allof",
        "contains": "contains icontains containsi ic like ilike pattern search match regex cs ~ :~",
        "starts": "startswith istartswith beginswith isw prefix sw :~^",
        "ends": "endswith iendswith iew suffix :~$",
        "null": "null isnull empty",
        "set": "nnull notnull exists has",
    }.items()
    for word in words.split()
}
"""The operator that each spelling stands for."""

# What a call may do to someone's server

ACTION_VERBS = _words(
    "put send cancel close reopen archive restore clear reset start stop pause resume approve reject publish run "
    "trigger test import sync refresh enable disable join leave invite kick ban merge move retry confirm toggle"
)
DANGERS_TO_CALL = {
    "a logout": _words("logout logoff signout signoff"),
    "a shutdown": _words("shutdown restart reboot halt poweroff quit exit kill"),
    "a delete-all": _words("deleteall removeall clearall flushall flush truncate wipe factoryreset"),
}
"""A route with one of these words, or with two that join into one, is not called by any method."""
DANGERS_TO_WRITE = {
    "a password or key change": _words(
        "password passwd passphrase credential token apikey key rotate regenerate revoke totp mfa session"
    ),
    "a shutdown": _words("deactivate"),
    "a delete-all": _words("purge prune"),
}
SELECTING_WORDS = CONDITION_NAMES | EVERYTHING | _words("condition prefix pattern except exclude")
"""Of an argument that may choose the entities of a write."""
FAR_REACHING_WORDS = _words("default primary admin superuser cascade recursive notify force overwrite global")
"""Of a member that may change more than its own entity."""
RELATION_WORDS = _words("member members membership memberships follow followers following assignees collaborators")
"""Of a write that ties entities together, and so changes each."""
BODY_WRAPPERS = _words("data input attributes fields params where")
PROSE_WORDS = _words("description body text content note comment message nickname subject summary")

# Headers

ARGUMENT_HEADERS = _words("if-match if-none-match idempotency-key x-idempotency-key prefer range")
ANSWER_HEADER_WORDS = _words(
    "location etag modified link total page pages next prev previous cursor range count offset more"
)
"""A header with one of these in its name is part of what an answer says, and not of how it travelled."""
LINK_WORDS = _words("href url urls uri link links location self next prev previous first last related")
"""A member or a header with one of these in its name may hold a link."""
ANSWER_WORDS = frozenset({"request", "trace", "correlation", "span"})
"""Before `id`, for what each answer has anew."""
TYPE_NAMES = _words("type kind object typename classname resourcetype")
"""Of a member that may say which type an object is of."""
WRAPPERS = _words("data nodes")
"""Of a member that only holds the value of the member around it."""
CHOICE_WORDS = _words("level format currency language locale timezone color colour")
PEOPLE = _words("user agent member person people account staff employee")
PERSON_ROLES = _words("assignee author owner creator reporter requester reviewer manager sender recipient by")
"""A field with such a name may name one of the `PEOPLE`."""
END_STATES = _words("closed done resolved completed")
"""What is in any other state may be counted as open."""
FREE_MAPS = _words("metadata meta labels annotations tags conf extra headers variables")
"""Of an object whose names are the user's own, and so are data."""

# What a name says where nothing is learned: in a comparison, the gate and a rerun. A change here moves verdicts.

IDENTITY_FIELDS = ("id", "uuid", "guid")
OWN_ID_NAMES = (*IDENTITY_FIELDS, "ID", "Id", "_id")
ID_LIST_FIELDS = ("ids", "uuids", "guids")
ID_WORDS = _words("id ids uid uuid uuids guid gid iid pk sid arn keys")
PATH_KEY_NAMES = _words("number key slug name code index sha handle ref")
"""Further names under which an answer may give what a later path names its entity by."""
ID_HOLDERS = _words("data result item record node edge filter where variable input") | {""}
"""Of a member that does not say what the id in it is of."""
EQUALITY_OPERATORS = _words("eq in")
PAGING_PARAMETERS = _words(
    "limit offset page per_page perpage page_size pagesize size start _start _end maxsize max_results maxresults"
)
"""Query names, in lower case, whose values count items and never name one."""
PAGING_NAMES = frozenset(name.replace("_", "") for name in PAGING_PARAMETERS) | _words(
    "take skip top count first last rows max maxitems maxcount startindex startat "
    "itemsperpage hitsperpage resultsperpage batchsize"
)
"""The same in any spelling, with a name's words joined."""
QUERY_SEGMENTS = _words(
    "search query list find fuzzy lookup count aggregate stats filter paginate _search _count _msearch"
)
"""Path segments that ask about a collection, and change nothing."""
NOUNLESS_WORDS = QUERY_SEGMENTS | _words("get create update delete add new edit remove show info all json")
"""In a path, these do not say what it is about."""
CURSOR_WORDS = _words(
    "cursor token after before since marker continuation bookmark next prev previous etag version rev revision if"
)
TIME_WORDS = ("at", "time", "date", "timestamp", "created", "updated", "modified")
