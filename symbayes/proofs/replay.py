"""Running a saved proof again. A script is Python, so only one that is named outright is run."""

import runpy
from pathlib import Path
from traceback import extract_tb

from symbayes.errors import ModelError
from symbayes.proofs.proof import Proof, Rejected


def replay(path: str | Path) -> list[Proof]:
    """The proofs that a script finishes; one that goes wrong ends with the step that does."""
    try:
        found = runpy.run_path(str(path))
    except Rejected as rejected:
        return [rejected.proof]
    except Exception as error:
        lines = [f.lineno for f in extract_tb(error.__traceback__) if f.filename == str(path)]
        cause = error.cause if isinstance(error, ModelError) else f"{type(error).__name__}: {error}"
        raise ModelError(cause, lines[-1] if lines else None, str(path)) from None
    proofs = {id(value): value for value in found.values() if isinstance(value, Proof)}
    for lemma in [lemma for proof in proofs.values() for lemma in proof.lemmas]:
        proofs.pop(id(lemma), None)  # its steps are among those of the proof that cites it
    if not proofs:
        raise ModelError("it finishes no proof; end with 'proof = proof.qed()'", file=str(path))
    return list(proofs.values())
