import os
import subprocess
import sys

CALLEE = "from jostle.core.compiled import kernel\n@kernel\ndef number():\n    return {}\n"
CALLER = """
from jostle.core.compiled import kernel, on_compile
from callee import number
@kernel
def twice():
    return 2 * number()
heard = []
with on_compile(heard.append):
    print(twice(), heard)
"""


def test_kernels_are_cached_outside_the_install_until_any_of_them_changes(tmp_path):
    package = tmp_path / "package"
    package.mkdir()
    (package / "caller.py").write_text(CALLER)

    def start(number):
        (package / "callee.py").write_text(CALLEE.format(number))
        env = {**os.environ, "JOSTLE_CACHE": str(tmp_path / "cache")}
        arguments = [sys.executable, "-B", "-c", "import caller"]
        return subprocess.check_output(arguments, cwd=package, env=env, text=True).strip()

    assert start(1) == "2 [True, False]"
    assert start(1) == "2 []"
    assert start(2) == "4 [True, False]"
    assert {path.name for path in package.iterdir()} == {"callee.py", "caller.py"}
