import json
import os
import shutil
from pathlib import Path

import pytest

from memtrove.clients import identity
from memtrove.clients.events import Event
from memtrove.errors import BackendError
from tests.git import git, repository
from tests.needs import lacking

SHOP = "git@example.com:acme/shop.git"


def project_of(folder, *stored):
    return identity.project_of(folder, lambda: stored)


def committed(folder, remote=None):
    git(repository(folder, remote), "commit", "--allow-empty", "--message", str(folder))
    return folder


def clone(source, folder, remote):
    git(source, "clone", source, folder)
    git(folder, "remote", "set-url", "origin", remote)
    return folder


@pytest.mark.parametrize(
    ("remote", "project"),
    [
        ("git@github.com:Acme/Shop.git", "github.com/acme/shop"),
        ("https://github.com/acme/shop/", "github.com/acme/shop"),
        ("https://ann:p%40ss@GitHub.com:443/acme/shop.git?token=1", "github.com/acme/shop"),
        ("ssh://git@ssh.github.com:443/acme/shop.git", "github.com/acme/shop"),
        ("ssh://git@git.example.com:2222/team/Sub/shop.git", "git.example.com/team/Sub/shop"),
        ("git.example.com:/team/Sub/shop", "git.example.com/team/Sub/shop"),
        ("https://git.example.com:3000/team/shop", "git.example.com:3000/team/shop"),
        ("git@ssh.dev.azure.com:v3/acme/My%20Web/shop", "dev.azure.com/acme/my web/shop"),
        ("https://acme@dev.azure.com/acme/My%20Web/_git/shop", "dev.azure.com/acme/my web/shop"),
    ],
)
def test_the_remote_names_the_project(tmp_path, remote, project):
    assert project_of(repository(tmp_path / "checkout", remote)) == project


@pytest.mark.parametrize(
    "remote",
    [
        "other.example:x@example.com:acme/shop",
        "[other.example]x@example.com:acme/shop",
        "ssh://other.example%2f@example.com/acme/shop",
        "git://other.example%2F@example.com/acme/shop",
        "ssh://example.com/acme/shop#@[other.example]/x",
    ],
)
def test_a_remote_that_git_fetches_elsewhere_passes_for_no_other(tmp_path, remote):
    assert project_of(repository(tmp_path / "submodule", remote)).startswith("local:")


@pytest.mark.parametrize("remote", [None, "git@example.com:acme/shop.git"])
def test_subfolders_links_and_worktrees_agree(tmp_path, remote):
    root = repository(tmp_path / "my shop", remote)
    (root / "src/deep").mkdir(parents=True)
    (tmp_path / "link").symlink_to(root / "src")
    git(root, "commit", "--allow-empty", "--message", "Start")
    git(root, "worktree", "add", tmp_path / "fix")
    folders = [root / "src/deep", root / ".git", tmp_path / "link", tmp_path / "fix"]
    assert set(map(project_of, folders)) == {project_of(root)}


def test_clones_of_a_repository_on_this_machine_agree_with_it(tmp_path):
    root = repository(tmp_path / "shop")
    git(tmp_path, "clone", root, "copy")
    assert project_of(tmp_path / "copy") == project_of(root)


def test_origin_counts_before_other_remotes(tmp_path):
    root = repository(tmp_path / "shop")
    git(root, "remote", "add", "mirror", "https://example.com/mirror/shop")
    assert identity.project_of(root) == "example.com/mirror/shop"
    git(root, "remote", "add", "origin", "https://example.com/acme/shop")
    assert project_of(root) == "example.com/acme/shop"


def test_two_repositories_never_share(tmp_path, monkeypatch):
    long = "https://example.com/" + "deep/" * 80
    folders = [
        repository(tmp_path / "a/shop"),
        repository(tmp_path / "a/shop/vendor/shop"),
        repository(tmp_path / "b/default"),
        repository(tmp_path / "c/shop", "../upstream"),
        repository(tmp_path / "d/shop", "../upstream"),
        repository(tmp_path / "e", "https://ann:pass/word@example.com/shop"),
        repository(tmp_path / "f", long + "one"),
        repository(tmp_path / "g", long + "two"),
        tmp_path,
        tmp_path / "a",
    ]
    monkeypatch.setenv("GIT_DIR", str(folders[0] / ".git"))  # as inside one of git's own hooks
    projects = set(map(project_of, folders))
    assert len(projects) == len(folders)
    assert all(len(project) <= 256 and "pass" not in project for project in projects)


def test_a_folder_that_is_gone_is_in_no_repository(tmp_path):
    assert project_of(repository(tmp_path / "shop") / "gone") == "default"


def test_a_repository_that_cannot_be_read_is_not_taken_for_none(tmp_path, monkeypatch):
    root = repository(tmp_path / "shop")
    (root / ".git/config").write_text("[broken")
    with pytest.raises(BackendError, match="git cannot read"):
        project_of(root)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(BackendError, match="install it"):
        project_of(root)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (None, SHOP),
        (SHOP, "git@example.com:acme/store.git"),
        (SHOP, "https://example.com/ann/shop"),
        (SHOP, None),
    ],
)
def test_it_outlasts_a_change_of_remote_and_a_move(tmp_path, before, after):
    root = committed(tmp_path / "shop", before)
    project = project_of(root)
    if before:
        git(root, "remote", "remove", "origin")
    if after:
        git(root, "remote", "add", "origin", after)
    assert project_of(root, project) == project
    moved = root.rename(tmp_path / "moved")
    assert project_of(committed(root), project) != project
    assert project_of(moved, project) == project
    if after:
        assert project_of(clone(moved, tmp_path / "again", after), project) == project


def test_what_comes_to_the_path_of_a_deleted_repository_starts_empty(tmp_path):
    projects = []
    for _ in range(3):
        projects.append(project_of(committed(tmp_path / "shop"), *projects))
        shutil.rmtree(tmp_path / "shop")
    (tmp_path / "shop").mkdir()
    assert len({*projects, project_of(tmp_path / "shop", *projects)}) == 4


@pytest.mark.parametrize("remote", [None, SHOP])
def test_a_plain_folder_keeps_its_project_through_git_init(tmp_path, remote):
    project = project_of(tmp_path)
    git(tmp_path, "init")
    if remote:
        git(tmp_path, "remote", "add", "origin", remote)
    assert project_of(tmp_path, f"{project}/@captured") == project


def test_a_clone_does_not_inherit_from_a_plain_folder_at_its_path(tmp_path):
    (tmp_path / "shop").mkdir()
    project = project_of(tmp_path / "shop")
    assert project_of(clone(committed(tmp_path / "a"), tmp_path / "shop", SHOP), project) != project


@pytest.mark.parametrize("copy", [lambda a, b: clone(a, b, SHOP), shutil.copytree])
@pytest.mark.parametrize("order", [1, -1])
def test_repositories_from_one_template_part_when_they_get_their_remotes(tmp_path, copy, order):
    folders = [committed(tmp_path / "first", SHOP)]
    template = project_of(folders[0])
    for name in "second", "third":
        copy(folders[0], tmp_path / name)
        folders.append(tmp_path / name)
    assert {project_of(each, template) for each in folders} == {template}
    for each in folders[::order][:2]:
        git(each, "remote", "set-url", "origin", f"git@example.com:acme/{each.name}.git")
        assert [project_of(f, template) for f in folders].count(project_of(each, template)) == 1
    later = clone(folders[0], tmp_path / "later", SHOP)
    assert project_of(later, template) == project_of(folders[::order][2], template)


def test_a_second_clone_follows_a_renaming(tmp_path):
    first = committed(tmp_path / "first", SHOP)
    both = first, clone(first, tmp_path / "second", SHOP)
    (project,) = set(map(project_of, both))
    for each in both:
        git(each, "remote", "set-url", "origin", "git@example.com:acme/store.git")
        assert project_of(each, project) == project


def test_a_clone_of_a_fork_joins_only_if_it_names_its_upstream(tmp_path):
    project = project_of(source := committed(tmp_path / "shop", SHOP))
    fork = clone(source, tmp_path / "fork", "git@example.com:ann/shop.git")
    derived = clone(source, tmp_path / "derived", "git@example.com:ann/blog.git")
    namesake = clone(source, tmp_path / "namesake", "git@example.com:bob/shop.git")
    for each in fork, derived:
        git(each, "remote", "add", "upstream", SHOP)
    joined = [project_of(each, project) == project for each in (fork, derived, namesake)]
    assert joined == [True, False, False]


def test_a_checkout_that_is_given_another_remote_and_history_starts_empty(tmp_path):
    project = project_of(root := committed(tmp_path / "shop", SHOP))
    git(root, "remote", "set-url", "origin", "git@example.com:bob/shop.git")
    git(root, "fetch", committed(tmp_path / "other"))
    git(root, "reset", "--hard", "FETCH_HEAD")
    assert project_of(root, project) == "example.com/bob/shop"


def test_a_checkout_without_memories_joins_those_of_its_new_remote(tmp_path):
    project_of(root := repository(tmp_path / "shop"))
    git(root, "remote", "add", "origin", SHOP)
    assert project_of(root, "example.com/acme/shop") == "example.com/acme/shop"


@pytest.mark.parametrize(
    ("settings", "stored", "project"),
    [
        ("", [], "example.com/acme/shop"),
        ("Port 2201", [], "work/acme/shop"),
        ("", ["work/acme/shop", "example.com/acme/shop"], "work/acme/shop"),
    ],
)
def test_an_ssh_alias_stands_for_its_host(tmp_path, home, settings, stored, project):
    shutil.which("ssh") or lacking("ssh")
    (home / ".ssh").mkdir()
    (home / ".ssh/config").write_text(f"Host work\n  HostName example.com\n  {settings}\n")
    assert project_of(repository(tmp_path / "a", "git@work:acme/shop.git"), *stored) == project


def test_it_keeps_its_name_where_nothing_can_be_recorded(tmp_path, home):
    (home / ".local").touch()
    root = repository(tmp_path / "shop")
    assert project_of(root) == project_of(root) == identity.project_of(root)


def test_a_damaged_mark_is_named(shop):
    (shop / ".git/memtrove.json").write_text("[]")
    with pytest.raises(BackendError, match=r"memtrove\.json is damaged"):
        project_of(shop)


@pytest.mark.parametrize("verb", [["list"], ["search", "tea"]])
def test_a_bare_command_says_how_to_see_the_repositorys_memories(run, inside, shop, verb):
    assert "--project-from-repo" not in run(*verb, "--directory", shop).err
    inside(shop, "add", "Tea is at four")
    assert "--project-from-repo" in run(*verb, "--directory", shop).err
    assert "--project-from-repo" not in run(*verb, "--directory", shop, "--project", "a").err


@pytest.mark.parametrize("verb", [["add", "Tea is at four"], ["import", "CLAUDE.md"]])
def test_a_bare_write_says_that_agents_read_another_project(run, inside, shop, home, verb):
    (home / "CLAUDE.md").write_text("- Never force-push\n")
    assert "--project-from-repo" not in run(*verb, "--directory", shop).err
    inside(shop, "list")
    assert "--project-from-repo" in run(*verb, "--directory", shop).err


@pytest.mark.parametrize(
    ("agent", "fields", "folder"),
    [
        ("claude", {}, "/started"),
        ("codex", {}, "/now"),
        ("claude", {"workspace_roots": ["/c:/src/shop"]}, "c:/src/shop"),
        ("cursor", {"workspace_roots": ["/src/c:/shop"]}, "/src/c:/shop"),
    ],
)
def test_a_session_stays_in_the_folder_where_it_started(monkeypatch, agent, fields, folder):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", "/started")
    payload = json.dumps({"hook_event_name": "SessionStart", "cwd": "/now", **fields})
    assert Event.parse(payload.encode(), agent, os.environ).folder == Path(folder)


def test_hooks_that_were_turned_off_stay_off_through_git_init(run, inside, home):
    (folder := home / "shop").mkdir()
    start = json.dumps({"hook_event_name": "SessionStart", "cwd": str(folder)}).encode()
    run("off", "--directory", folder)
    git(folder, "init")
    git(folder, "remote", "add", "origin", SHOP)
    inside(folder, "add", "Never push to main", "--type", "directive")
    assert run("hook", "--project-from-repo", stdin=start).out == ""
    run("on", "--directory", folder)
    assert "Never push" in run("hook", "--project-from-repo", stdin=start).out


def test_a_fork_does_not_take_the_name_of_a_source_that_has_memories(tmp_path):
    stored = "example.com/ann/shop", "example.com/acme/shop"
    fork = repository(tmp_path / "fork", "git@example.com:ann/shop.git")
    git(fork, "remote", "add", "upstream", SHOP)
    folders = fork, repository(tmp_path / "a", SHOP), repository(tmp_path / "b", SHOP)
    assert [project_of(each, *stored) for each in folders] == [*stored, stored[1]]
