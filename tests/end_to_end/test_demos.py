"""The three demo pull requests give their specified results by the general rules alone."""

import json
import re

import pytest

from prparty.demos import NAMES, demo_named
from prparty.reports.json_form import to_json
from tests.support.repositories import prparty
from tests.support.reviews import review_of

EXPECTED = {
    "upload": (
        "blocked",
        133,
        ["aegis security/rce critical 100", "schema db/transaction medium 25", "echo tests/edge_cases low 8"],
    ),
    "user-posts": ("changes_required", 75, ["schema db/n+1 high 55", "echo tests/coverage medium 20"]),
    "format-date": ("approved", 0, []),
}
RENAMES = {
    "src": "server",
    "routes": "http",
    "services": "logic",
    "utils": "helpers",
    "tests": "spec",
    "db": "pool",
    "req": "incoming",
    "res": "reply",
    "upload": "avatar",
    "uploads": "avatars",
    "uploadRouter": "pictures",
    "public": "static",
    "files": "images",
    "members": "accounts",
    "user": "author",
    "users": "authors",
    "posts": "articles",
    "getUserPosts": "loadShelves",
    "formatDate": "showDay",
}
# Each pair is the original and another way to write it.
REPHRASINGS = {
    "upload": [
        ('import multer from "multer"', 'import multipart from "multer"'),
        ("multer({", "multipart({"),
        ("multer.diskStorage", "multipart.diskStorage"),
        ('destination: "public/uploads"', 'destination: (_req, _file, done) => done(null, "./public/uploads")'),
        ("async (req, res) => {\n  if (!req.file)", "async function (req, res) {\n  if (req.file === undefined)"),
        ('res.status(400).json({ error: "Choose a file to upload." })', "res.sendStatus(422)"),
        ('it("stores an attachment"', 'it("keeps what was sent"'),
    ],
    "user-posts": [
        ("for (const user of users) {", "for (let i = 0; i < users.length; i++) { const user = users[i];"),
        ("export async function getUserPosts(teamId: number)", "export const getUserPosts = async (teamId: number)"),
        ("Post[] }>> {", "Post[] }>> => {"),
    ],
    "format-date": [
        ("Number.isNaN(date.getTime())", "!Number.isFinite(date.valueOf())"),
        ("rejects what is not a date", "wants a real day"),
        (".toThrow(RangeError)", ".toThrowError(/Not a date/)"),
    ],
}


def summary(result):
    assert result["complete"]
    findings = [
        f"{'+'.join(each['characters'])} {each['category']}/{each['subcategory']} {each['severity']} {each['damage']}"
        for each in result["findings"]
    ]
    return result["verdict"], result["total_damage"], findings


def files_of(name, side):
    folder = demo_named(name).folder / side
    return {file.relative_to(folder).as_posix(): file.read_text("utf-8") for file in folder.rglob("*.*")}


def renamed(files):
    def rename(text):
        return re.sub(r"\w+", lambda match: RENAMES.get(match[0], match[0]), text)

    return {rename(path): rename(text) for path, text in files.items()}


@pytest.mark.parametrize("name", NAMES)
def test_the_demo_gives_its_result_and_exits_with_0(name, tmp_path):
    done = prparty("demo", name, "--format", "json", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert summary(json.loads(done.stdout)) == EXPECTED[name]


@pytest.mark.parametrize("name", NAMES)
def test_other_names_and_files_give_the_same_result(name):
    result = review_of(renamed(files_of(name, "base")), renamed(files_of(name, "change")))
    assert summary(to_json(result)) == EXPECTED[name]


@pytest.mark.parametrize("name", NAMES)
def test_other_phrasing_gives_the_same_result(name):
    change = files_of(name, "change")
    for original, other in REPHRASINGS[name]:
        assert any(original in text for text in change.values())
        change = {path: text.replace(original, other) for path, text in change.items()}
    assert summary(to_json(review_of(files_of(name, "base"), change))) == EXPECTED[name]


def test_the_text_view_is_clean_in_a_pipe_in_an_ascii_locale():
    done = prparty("demo", env={"PYTHONIOENCODING": "ascii"})
    assert (done.returncode, done.stderr) == (0, "")
    assert "BLOCKED" in done.stdout
    assert "\x1b" not in done.stdout


def test_an_unknown_demo_names_the_choices():
    done = prparty("demo", "dragon")
    assert done.returncode == 2
    assert "upload, user-posts, format-date" in done.stderr
