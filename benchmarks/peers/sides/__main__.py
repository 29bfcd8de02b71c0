"""Run one peer's side: read the job from a file, and write the answer over it."""

import pickle
import sys
from importlib import import_module
from pathlib import Path

if __name__ == "__main__":
    side, path = import_module(f"benchmarks.peers.sides.{sys.argv[1]}"), Path(sys.argv[2])
    path.write_bytes(pickle.dumps(side.answer(**pickle.loads(path.read_bytes()))))
