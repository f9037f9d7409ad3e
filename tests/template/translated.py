"""The template as CloudFormation sees it, after the SAM transform."""

from copy import deepcopy
from functools import cache
from pathlib import Path
from unittest.mock import patch

from samtranslator.translator.transform import transform

from postdate.local.template import REGION, template

ROOT = Path(__file__).parents[2]


@cache
def translated():
    return translate(template())


def translate(source):
    packaged = deepcopy(source)
    packaged["Globals"]["Function"]["CodeUri"] = "s3://bucket/artifact.zip"
    with patch.dict("os.environ", AWS_DEFAULT_REGION=REGION):
        return transform(_with_long_attributes(packaged), {}, None)


def made(kind):
    """The properties of each resource of a type, by logical id."""
    return {name: r.get("Properties", {}) for name, r in translated()["Resources"].items() if r["Type"] == kind}


def _with_long_attributes(value):
    """`!GetAtt a.b` is YAML's short form. The SAM CLI makes a list of it."""
    match value:
        case {"Fn::GetAtt": str(attribute)}:
            return {"Fn::GetAtt": attribute.split(".", 1)}
        case dict():
            return {key: _with_long_attributes(item) for key, item in value.items()}
        case list():
            return [_with_long_attributes(item) for item in value]
    return value
