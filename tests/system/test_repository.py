from memtrove.system.repository import branch_of
from memtrove.system.repository import git as run_git
from tests.git import git, repository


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


def test_git_runs_no_file_monitor_and_reads_no_other_index(tmp_path, monkeypatch):
    shop = repository(tmp_path / "shop")
    (shop / "a.md").touch()
    git(shop, "add", "a.md")
    git(shop, "config", "core.fsmonitor", "touch ran; false")
    monkeypatch.setenv("GIT_INDEX_FILE", str(tmp_path / "other"))
    assert run_git(shop, "ls-files", "--cached", "--others", "--modified") == "a.md\n"
    assert run_git(shop, "ls-files") == "a.md\n"
    assert not (shop / "ran").exists()
