"""What a marker says about its payload."""

import re
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from handoff_gui.core.errors import Unreadable
from handoff_gui.core.files.json_files import Fields, count_field, fields_of, read_fields, text_field, to_text

MAX_KEY_LENGTH = 1000

_DIGEST = re.compile(r"(?:sha-?256[:=]\s*)?([0-9a-f]{64})")
_WORD_OR_TIME = re.compile(r"[^\0-\x08\ufffd{}\[\]<>]{0,200}")


class Manifest(Struct, frozen=True, gc=False, rename="camel", omit_defaults=True):
    file_name: str | None = None
    size: int | None = None
    hash: str | None = None
    idempotency_key: str | None = None
    created_at: str | None = None
    record_count: int | None = None
    files: tuple["Manifest", ...] | None = None
    """The members of a folder bundle."""


PLAIN = Manifest()


class _Clean(Struct, gc=False, rename="camel", forbid_unknown_fields=True):
    """A manifest with nothing to put right, as nearly all are. Reading one takes a quarter of the time."""

    file_name: Annotated[str, Meta(min_length=1)]
    size: Annotated[int, Meta(ge=0)]
    hash: Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]
    idempotency_key: Annotated[str, Meta(pattern=r"\S", max_length=MAX_KEY_LENGTH)]
    created_at: Annotated[str, Meta(min_length=1, max_length=60)]
    record_count: Annotated[int, Meta(ge=0)] | None = None


_read_clean = msgspec.json.Decoder(_Clean).decode


def parse_manifest(data: bytes) -> Manifest:
    """Raises `Unreadable`, with the cause as a clause."""
    if b"{" in data:
        try:
            return Manifest(*msgspec.structs.astuple(_read_clean(data)))
        except (ValueError, msgspec.DecodeError):
            return _from_fields(read_fields(data))
    text = to_text(data).strip().removesuffix("\x1a")
    if digest := _DIGEST.match(text.lower()):
        return Manifest(hash=digest[1])
    if not _WORD_OR_TIME.fullmatch(text):
        raise Unreadable("it holds neither JSON nor a short note")
    return PLAIN


def _from_fields(fields: Fields, member: bool = False) -> Manifest:
    digest = text_field(fields, "hash")
    if digest:
        if not (hexadecimal := _DIGEST.fullmatch(digest.strip().lower().replace("-", ""))):
            raise Unreadable(f"its hash is not a SHA-256 in hexadecimal: {digest[:70]}")
        digest = hexadecimal[1]
    key = text_field(fields, "idempotencyKey")
    if key and len(key) > MAX_KEY_LENGTH:
        raise Unreadable(f"its idempotencyKey is over the limit of {MAX_KEY_LENGTH} characters")
    created = fields.get("createdat")
    if isinstance(created, dict):
        created = created.get("value")
    members = None if member else fields.get("files")
    return Manifest(
        text_field(fields, "fileName"),
        count_field(fields, "size"),
        digest,
        key if key and not key.isspace() else None,
        str(created)[:60] if created else None,
        count_field(fields, "recordCount"),
        tuple(map(_member, members)) if isinstance(members, list) else None,
    )


def _member(listed: object) -> Manifest:
    if isinstance(listed, str):
        return Manifest(listed)
    fields = fields_of(listed)
    return _from_fields({"filename": fields.get("name") or fields.get("path")} | fields, member=True)


def member_path(listed: str | None) -> str:
    """A member's path inside its bundle. Raises `Unreadable` if it leads anywhere else."""
    parts = [part for part in re.split(r"[/\\]", listed or "") if part != "."]
    if not parts or any(part in ("", "..") or ":" in part or "\0" in part for part in parts):
        raise Unreadable(f"it names a path outside its bundle: {listed}")
    return "/".join(parts)
