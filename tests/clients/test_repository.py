import pytest

from memtrove.clients.repository import branch_of, project_of
from memtrove.errors import BackendError
from tests.git import git, repository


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
    assert project_of(root) == "example.com/mirror/shop"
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
    ]
    monkeypatch.setenv("GIT_DIR", str(folders[0] / ".git"))  # as inside one of git's own hooks
    projects = set(map(project_of, folders))
    assert len(projects) == len(folders)
    assert all(len(project) <= 256 and "pass" not in project for project in projects)


def test_a_folder_that_is_gone_is_in_no_repository(tmp_path):
    assert project_of(repository(tmp_path / "shop") / "gone") == project_of(tmp_path) == "default"


def test_a_repository_that_cannot_be_read_is_not_taken_for_none(tmp_path, monkeypatch):
    root = repository(tmp_path / "shop")
    (root / ".git/config").write_text("[broken")
    with pytest.raises(BackendError, match="git cannot read"):
        project_of(root)
    monkeypatch.setenv("PATH", "")
    with pytest.raises(BackendError, match="install it"):
        project_of(root)


def test_each_worktree_has_its_branch_even_while_head_is_detached(tmp_path):
    root = repository(tmp_path / "shop")
    git(root, "switch", "--create", "fix/cart")
    assert (branch_of(root), branch_of(tmp_path)) == ("fix/cart", None)
    for message in "abcd":
        git(root, "commit", "--allow-empty", "--message", message)
    git(root, "worktree", "add", "--detach", tmp_path / "trial")
    git(root, "bisect", "start", "HEAD", "HEAD~3")
    assert (branch_of(root), branch_of(tmp_path / "trial")) == ("fix/cart", "HEAD of trial")
    git(root, "bisect", "reset")
    git(root, "-c", "sequence.editor=echo break >", "rebase", "--interactive", "HEAD~1")
    assert branch_of(root) == "fix/cart"
