"""Where tests find the upstream CRDs, which are not part of this project."""

import os

from tests.support import ROOT

_BESIDE = ROOT.parent / "shared" / "crds"
UPSTREAM = os.environ.get("KUBETIDE_CRDS") or (str(_BESIDE) if _BESIDE.is_dir() else "")
ABSENT = "upstream CRDs are not part of this project: name their directories in KUBETIDE_CRDS"
