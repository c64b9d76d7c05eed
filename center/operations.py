"""The closed table of vault operations. What is not listed here cannot be run."""

from typing import Any

from center.cards import operations as cards
from center.credentials import operations as credentials
from center.history import activity, bulk, progress, purging, reading, restoring, verifying
from center.hooks import operations as hooks
from center.links import operations as links
from center.memory import review
from center.memory.remembering import Remember
from center.moving_secrets import MoveSecrets
from center.personas import operations as personas
from center.projects import operations as projects
from center.search.finding import Find
from center.search.operations import Facets, Retrieve, Search
from center.transfer import operations as transfer
from center.vault import assets, listing
from center.vault.operation import Operation

_DECLARED: tuple[type[Operation[Any]], ...] = (
    assets.Read,
    assets.ReadMany,
    assets.Put,
    assets.Delete,
    Remember,
    MoveSecrets,
    listing.List,
    listing.Graph,
    Search,
    Find,
    Retrieve,
    Facets,
    reading.History,
    reading.ReadRevision,
    reading.Diff,
    reading.ArchiveHistory,
    reading.ArchiveRead,
    verifying.ArchiveAudit,
    verifying.Verify,
    activity.Activity,
    restoring.Reapply,
    restoring.Undo,
    restoring.Redo,
    restoring.UndoList,
    restoring.TakeBack,
    progress.ShowProgress,
    bulk.EditMany,
    bulk.DeleteMany,
    bulk.RestoreMany,
    purging.Purge,
    purging.PurgeMany,
    *links.OPERATIONS,
    *review.OPERATIONS,
    *projects.OPERATIONS,
    *cards.OPERATIONS,
    *credentials.OPERATIONS,
    *personas.OPERATIONS,
    *hooks.OPERATIONS,
    *transfer.OPERATIONS,
)
OPERATIONS = {operation.op(): operation for operation in _DECLARED}
MoveSecrets.operations = OPERATIONS
