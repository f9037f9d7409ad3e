"""The salts behind the stack's signing secret."""

from postdate.adapters.table.store import Attributes, Store
from postdate.model.signing import StackSigning

CACHE_NAME = "signing"
_KEY: Attributes = {"pk": "stack", "sk": "signing"}


class Signing(Store[StackSigning]):
    record_type = StackSigning

    def get(self) -> StackSigning:
        return self._get(_KEY) or StackSigning()

    def _attributes(self, record: StackSigning) -> Attributes:
        return _KEY
