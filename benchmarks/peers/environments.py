"""Each peer lives in a virtual environment of its own, since their requirements clash with ours and each other's."""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import sklearn
import xgboost

from benchmarks.harness import ROOT

FOLDER = Path(os.environ.get("WAYIN_PEERS", Path(__file__).parent / ".environments")).resolve()
# A fitted model crosses to the peer as a pickle, which only the same versions are sure to read alike.
MODEL_LIBRARIES = {"scikit-learn": sklearn.__version__, "xgboost": xgboost.__version__}


class Unavailable(Exception):
    """The peer cannot run on this machine."""


@dataclass(frozen=True)
class Peer:
    name: str  # of its environment, and of its module in `sides`
    title: str
    pins: dict[str, str]
    pythons: tuple[str, ...] = ("3.11", "3.12")

    @property
    def home(self) -> Path:
        return FOLDER / self.name

    @property
    def python(self) -> Path:
        return self.home / "bin" / "python"

    def install(self) -> None:
        """Create the environment, or bring it to the pinned versions."""
        if not self.python.exists():
            subprocess.run([self._interpreter(), "-m", "venv", "--without-pip", self.home], check=True)
        path = [str(folder) for folder in self.home.glob("lib/*/site-packages")]
        found = {name: each.version for name in self.pins for each in metadata.distributions(name=name, path=path)}
        if found != self.pins:
            print(f"Installing {self.title} in {self.home}", file=sys.stderr)
            pins = [f"{name}=={version}" for name, version in self.pins.items()]
            if subprocess.run(
                [sys.executable, "-m", "pip", "--python", self.python, "install", "-q", *pins]
            ).returncode:
                raise Unavailable(f"pip could not install {' '.join(pins)}.")

    def ask(self, **job: Any) -> Any:
        """Call `answer(**job)` in the peer's side. Its chatter is shown only if it fails."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "job")
            path.write_bytes(pickle.dumps(job))
            command = [self.python, "-m", "benchmarks.peers.sides", self.name, path]
            run = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
            if run.returncode:
                sys.exit(f"{self.title} failed:\n{run.stderr}")
            return pickle.loads(path.read_bytes())

    def _interpreter(self) -> str:
        if "{}.{}".format(*sys.version_info) in self.pythons:
            return sys.executable
        python = shutil.which(os.environ.get("WAYIN_PYTHON312", "python3.12"))
        # A version manager may leave a stub on PATH for a Python that it does not have.
        if python and subprocess.run([python, "-V"], capture_output=True).stdout.startswith(b"Python 3.12."):
            return python
        raise Unavailable("it needs Python 3.12. Put python3.12 on PATH, or set WAYIN_PYTHON312 to its path.")
