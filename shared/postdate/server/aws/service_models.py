"""Loading botocore's descriptions of AWS services faster than botocore does, to shorten a cold start."""

import gzip
from pathlib import Path
from typing import Any

from botocore.loaders import JSONFileLoader, Loader
from pydantic_core import from_json


class ModelLoader(Loader):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(file_loader=_JsonFiles())

    def list_available_services(self, type_name: str) -> list[str]:
        """botocore would look through the folders of over 400 services, only to check a name."""
        return ["dynamodb", "s3", "secretsmanager", "sqs", "sts"]


class _JsonFiles(JSONFileLoader):  # type: ignore[misc]
    def load_file(self, file_path: str) -> Any:
        """botocore would make an OrderedDict of every object, which is slow. A dict keeps its order too."""
        plain, packed = Path(f"{file_path}.json"), Path(f"{file_path}.json.gz")
        if plain.is_file():
            return from_json(plain.read_bytes())
        return from_json(gzip.decompress(packed.read_bytes())) if packed.is_file() else None
