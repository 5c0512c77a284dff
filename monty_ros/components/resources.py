"""Where the files that ship with the package are.

In a checkout, `share/` holds links to the top-level folders. A build copies what they point to.
"""

from pathlib import Path

_SHARE = Path(__file__).parents[1] / "share"

CONFIG = _SHARE / "config"
FIRMWARE = _SHARE / "firmware"
URDF = _SHARE / "urdf"
