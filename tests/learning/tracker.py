"""A real GraphQL application, of teams and their issues, that records what it is asked."""

import base64
from itertools import count

import graphql

from tests.recordings import call

SDL = """
interface Node { nodeId: ID! }
type Team implements Node { nodeId: ID! id: Int! name: String! issues(first: Int): IssueConnection! }
type Issue implements Node { nodeId: ID! id: Int! title: String! points: Int! done: Boolean! team: Team! secret: String }
type IssueEdge { cursor: String! node: Issue! }
type PageInfo { hasNextPage: Boolean! endCursor: String }
type IssueConnection { totalCount: Int! nodes: [Issue!]! edges: [IssueEdge!]! pageInfo: PageInfo! }
input IssueInput { title: String points: Int done: Boolean teamId: Int }
type IssuePayload { issue: Issue }
type Query {
  node(nodeId: ID!): Node
  teams: [Team!]!
  issue(id: Int!): Issue
  issues(first: Int, after: String, done: Boolean): IssueConnection!
}
type Mutation {
  createIssue(input: IssueInput!): IssuePayload
  updateIssue(id: Int!, input: IssueInput!): IssuePayload
  deleteIssue(id: Int!): IssuePayload
}
"""
SCHEMA = graphql.build_schema(SDL)
ISSUE = "__typename nodeId id title points done team { __typename nodeId id name }"
CREATE = f"mutation($input: IssueInput!) {{ createIssue(input: $input) {{ issue {{ {ISSUE} }} }} }}"
UPDATE = f"mutation($id: Int!, $input: IssueInput!) {{ updateIssue(id: $id, input: $input) {{ issue {{ {ISSUE} }} }} }}"
DELETE = "mutation($id: Int!) { deleteIssue(id: $id) { issue { id title } } }"
READ = f"query($id: Int!) {{ issue(id: $id) {{ {ISSUE} }} }}"
PAGE = """query($first: Int, $after: String, $done: Boolean) { issues(first: $first, after: $after, done: $done) {
  totalCount edges { cursor node { id title done } } pageInfo { hasNextPage endCursor } } }"""
TEAMS = "{ teams { id name issues { totalCount nodes { id title } } } }"


def encoded(text):
    return base64.b64encode(text.encode()).decode()


class Tracker:
    def __init__(self):
        self.entries, self._numbers, self._issues = [], count(11), {}
        self._teams = {key: self._team(key, name) for key, name in ((1, "Harbour"), (2, "Foundry"))}
        for title, points, team in (
            ("Mend the pier", 3, 1),
            ("Cast a bell", 8, 2),
            ("Paint buoys", 2, 1),
            ("Buy coal", 5, 2),
        ):
            self.createIssue(None, {"title": title, "points": points, "done": points == 2, "teamId": team})

    def _team(self, key, name):
        def issues(_info, first=None):
            return self._connection([issue for issue in self._issues.values() if issue["team"]["id"] == key], first)

        return {"__typename": "Team", "nodeId": encoded(f"Team:{key}"), "id": key, "name": name, "issues": issues}

    def _connection(self, issues, first, after=None):
        edges = [{"cursor": encoded(f"offset:{index}"), "node": issue} for index, issue in enumerate(issues)]
        rest = edges[[edge["cursor"] for edge in edges].index(after) + 1 :] if after else edges
        page = rest[:first]
        info = {"hasNextPage": page != rest, "endCursor": page[-1]["cursor"] if page else None}
        return {"totalCount": len(issues), "edges": page, "nodes": [edge["node"] for edge in page], "pageInfo": info}

    def _held(self, key):
        if key not in self._issues:
            raise LookupError(f"No issue {key} exists")
        return self._issues[key]

    def node(self, _info, nodeId):
        return next((row for row in (*self._teams.values(), *self._issues.values()) if row["nodeId"] == nodeId), None)

    def teams(self, _info):
        return list(self._teams.values())

    def issue(self, _info, id):
        return self._issues.get(id)

    def issues(self, _info, first=None, after=None, done=None):
        return self._connection(
            [issue for issue in self._issues.values() if done in (None, issue["done"])], first, after
        )

    def createIssue(self, _info, input):
        key = next(self._numbers)
        self._issues[key] = {
            "__typename": "Issue",
            "nodeId": encoded(f"Issue:{key}"),
            "id": key,
            "points": 0,
            "done": False,
        }
        return self.updateIssue(None, key, input)

    def updateIssue(self, _info, id, input):
        self._held(id).update(input, **({"team": self._teams[input["teamId"]]} if "teamId" in input else {}))
        return {"issue": self._issues[id]}

    def deleteIssue(self, _info, id):
        return {"issue": self._issues.pop(self._held(id)["id"])}

    def __call__(self, query, **variables):
        result = graphql.graphql_sync(SCHEMA, query, self, variable_values=variables)
        answer = {"errors": result.formatted["errors"]} if result.data is None else result.formatted
        sent = {"query": query, "variables": variables}
        self.entries.append(call("POST /graphql", answer, sent=sent, status=200 if "data" in answer else 400))
        return answer


def capture():
    ask = Tracker()
    ask(TEAMS)
    for key in 11, 12, 13, 14, 99:
        ask(READ, id=key)
    ask(PAGE)
    ask(PAGE, first=2, after=ask(PAGE, first=2)["data"]["issues"]["pageInfo"]["endCursor"])
    ask(PAGE, done=True)
    ask(PAGE, done=False)
    ask(CREATE, input={"title": "Dredge the canal", "points": 13, "teamId": 1})
    ask(CREATE, input={"title": "Light the kiln", "teamId": 2})
    ask(CREATE, input={"title": "Tar the hull", "done": True, "teamId": 1})
    ask(UPDATE, id=15, input={"title": "Dredge the lock", "done": True})
    ask(UPDATE, id=16, input={"points": 21, "teamId": 1})
    ask(UPDATE, id=98, input={"points": 1})
    ask(PAGE)
    ask(TEAMS)
    ask(DELETE, id=17)
    ask(READ, id=17)
    ask(DELETE, id=97)
    ask(PAGE)
    ask("{ issue(id: 11) { flavour } }")
    return ask.entries
