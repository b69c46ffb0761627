import pytest

from reconcile import limits
from reconcile.files import FileError
from reconcile.sources.mounted import MountedSecrets


def test_a_secret_is_sensitive_and_read_at_each_use(tmp_path):
    secrets = MountedSecrets(tmp_path)
    for content in (b"first", b"second\n"):
        (tmp_path / "token").write_bytes(content)
        assert (secrets.read("token").data, secrets.read("token").sensitive) == (content, True)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent", "`docker secret create absent FILE`"),
        ("../outside", "not the name of a secret"),
        ("big", "limit of 10 MiB"),
    ],
)
def test_what_is_not_a_mounted_secret_is_refused(tmp_path, secrets_folder, name, message):
    (tmp_path / "outside").touch()
    (secrets_folder / "big").write_bytes(bytes(limits.FILE_BYTES + 1))
    with pytest.raises(FileError, match=message):
        MountedSecrets(secrets_folder).read(name)
