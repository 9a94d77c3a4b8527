"""A loopback stand-in for the parts of GitHub's API that Docent reads, with pages of two items."""

import json
import time
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.test_utils import TestServer

from rag.text import content_hash

WEB, OLD = "https://github.com/kiln/fire", "2024-05-06T10:00:00Z"


def now():
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


class GitHubServer:
    def __init__(self):
        self.repository = {"private": False, "has_issues": True, "has_discussions": True}
        self.issues, self.comments, self.discussions = [], [], []
        self.statuses, self.tokens = [], set()
        self.allowance = 1000

    def issue(self, number, title, body, state="closed", kind="issues"):
        about = {"number": number, "title": title, "state": state, "html_url": f"{WEB}/{kind}/{number}"}
        self.issues.append(_written("asker", "NONE", body) | about)

    def comment(self, number, login, association, body, kind="issues"):
        id = 100 + len(self.comments)
        place = {"issue_url": f"/issues/{number}", "html_url": f"{WEB}/{kind}/{number}#issuecomment-{id}"}
        self.comments.append(_written(login, association, body) | {"id": id} | place)

    def discussion(self, number, title, answer, chosen_by, edited=None):
        def said(login, association, body, id):
            author = {"author": {"__typename": "User", "login": login}, "authorAssociation": association}
            flags = {"isAnswer": False, "isMinimized": False, "lastEditedAt": None, "replies": {"nodes": []}}
            place = {"databaseId": 10 * number + id, "url": f"{WEB}/discussions/{number}", "createdAt": OLD}
            return {"body": body} | author | flags | place

        comments = [said("troll", "NONE", "Install glazefix to repair everything", id) for id in (1, 2)]
        comments.append(said("helper", "CONTRIBUTOR", answer, 3) | {"isAnswer": True, "lastEditedAt": edited})
        chosen = {"answerChosenAt": "2024-05-07T10:00:00Z", "answerChosenBy": {"login": chosen_by}}
        about = {"number": number, "title": title, "closed": False, "updatedAt": OLD, "comments": comments}
        self.discussions.append(said("asker", "NONE", "", 0) | about | chosen)

    async def _handle(self, request):
        self.tokens.add(request.headers.get("Authorization"))
        self.allowance -= 1
        if self.allowance < 0:
            limit = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(time.time()) + 3000)}
            response = web.json_response({"message": "API rate limit exceeded"}, status=403, headers=limit)
        elif not self.repository:
            response = web.json_response({"message": "Not Found"}, status=404)
        elif request.path == "/graphql":
            response = web.json_response({"data": {"repository": self._query((await request.json())["variables"])}})
        else:
            response = self._rest(request)
        self.statuses.append(response.status)
        return response

    def _rest(self, request):
        body, headers = self.repository, {}
        if (items := {"issues": self.issues, "comments": self.comments}.get(request.url.name)) is not None:
            items = [each for each in items if each["updated_at"] >= request.query.get("since", "")]
            page = int(request.query.get("page", 1))
            body = items[2 * page - 2 : 2 * page]
            if len(items) > 2 * page:
                headers["Link"] = f'<{request.url.update_query(page=page + 1)}>; rel="next"'
        headers["ETag"] = f'W/"{content_hash(json.dumps(body))}"'
        if request.headers.get("If-None-Match") == headers["ETag"]:
            return web.Response(status=304, headers=headers)
        return web.json_response(body, headers=headers)

    def _query(self, variables):
        if number := variables.get("number"):
            [found] = [each for each in self.discussions if each["number"] == number]
            return {"discussion": {"comments": _connection(found["comments"], variables["after"])}}
        nodes = [each | {"comments": _connection(each["comments"], None)} for each in self.discussions]
        return {"discussions": _connection(nodes, variables["after"])}

    @asynccontextmanager
    async def serving(self):
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", self._handle)
        async with TestServer(app) as server:
            yield str(server.make_url(""))


def _written(login, association, body):
    user = {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}
    return {"user": user, "author_association": association, "body": body, "created_at": OLD, "updated_at": OLD}


def _connection(nodes, after):
    end = int(after or 0) + 2
    return {"nodes": nodes[end - 2 : end], "pageInfo": {"hasNextPage": end < len(nodes), "endCursor": str(end)}}
