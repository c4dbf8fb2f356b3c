import json
from pathlib import Path

RELEASE = Path(__file__).parent / "v0_1"
SURFACE = json.loads((RELEASE / "surface.json").read_text(encoding="utf-8"))
