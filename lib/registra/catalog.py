"""Loading a stored model of any kind, and finding the ones that ship."""

from pathlib import Path
from pkgutil import resolve_name

from registra import extraction, formality, register, style
from registra.errors import RegistraError
from registra.learning.model import Model, read_manifest

# A manifest can only name a class of this table, so loading a model never runs code from it.
KINDS = {**extraction.KINDS, **formality.FORMALITY.kinds, **register.REGISTER.kinds, **style.STYLE.kinds}


def load_folder(folder: Path, device: str = "cpu") -> Model:
    manifest = read_manifest(folder)
    if manifest.get("kind") not in KINDS:
        raise RegistraError(f"{folder} holds a model of the unknown kind {manifest.get('kind')!r}: upgrade Registra")
    try:
        model_class: type[Model] = resolve_name(KINDS[manifest["kind"]])
        return model_class.read(folder, manifest, device)
    except ModuleNotFoundError as error:
        raise RegistraError(
            f"a model of the kind {manifest['kind']} needs the package {error.name}: "
            "install it on every machine that scores"
        ) from None
