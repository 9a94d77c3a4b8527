"""A loopback stand-in for the parts of GitHub's API that Docent reads, with pages of two items."""

import json
import re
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
        self.allowance, self.limit = 1000, 1000
        self.moved = {}  # by number: an issue as it is in another repository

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
            response = web.json_response({"message": "API rate limit exceeded"}, status=403)
        elif not self.repository:
            response = web.json_response({"message": "Not Found"}, status=404)
        elif request.path == "/graphql":
            response = web.json_response(self._query((await request.json())["variables"]))
        else:
            response = self._rest(request)
        limit = {"limit": self.limit, "remaining": max(0, self.allowance), "reset": int(time.time()) + 3000}
        response.headers.update({f"x-ratelimit-{name}": str(value) for name, value in limit.items()})
        self.statuses.append(response.status)
        return response

    def _rest(self, request):
        body, headers = self.repository | {"url": "/repos/kiln/fire"}, {}
        items = {"issues": self.issues, "comments": self.comments}.get(request.url.name)
        if one := re.fullmatch(r"/repos/kiln/(\w+)(/issues/(\d+))(/comments)?", request.path):
            if moved := self.moved.get(int(one[3])):
                elsewhere = {"Location": request.path.replace("/fire/", "/other/")}
                return web.Response(status=301, headers=elsewhere) if one[1] == "fire" else web.json_response(moved)
            if not (body := next((each for each in self.issues if each["number"] == int(one[3])), None)):
                return web.json_response({"message": "This issue was deleted"}, status=410)
            items = items and [each for each in items if each["issue_url"] == one[2]]
        if items is not None:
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
        if not (number := variables.get("number")):
            found = {"discussions": _connection(list(map(_paged, self.discussions)), variables["after"])}
        elif one := next((each for each in self.discussions if each["number"] == number), None):
            found = {"discussion": _paged(one, variables.get("after"))}
        else:
            return {"data": {"repository": {"discussion": None}}, "errors": [{"type": "NOT_FOUND"}]}
        return {"data": {"repository": found}}

    @asynccontextmanager
    async def serving(self):
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", self._handle)
        async with TestServer(app) as server:
            yield str(server.make_url(""))


def _written(login, association, body):
    user = {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}
    return {"user": user, "author_association": association, "body": body, "created_at": OLD, "updated_at": OLD}


def _paged(discussion, after=None):
    return discussion | {"comments": _connection(discussion["comments"], after)}


def _connection(nodes, after):
    end = int(after or 0) + 2
    return {"nodes": nodes[end - 2 : end], "pageInfo": {"hasNextPage": end < len(nodes), "endCursor": str(end)}}
