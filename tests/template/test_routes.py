"""The gateway's two routes: one that is open, and one that API Gateway protects with IAM."""

import json
import re
from fnmatch import fnmatchcase

import pytest

from postdate.local.template import Values
from tests.template.translated import ROOT, made, translated

OPEN, SIGNED = "$default", "/iam/{proxy+}"
ANY = "x-amazon-apigateway-any-method"
API_ARN = "arn:aws:execute-api:us-east-1:111122223333:a1b2c3d4e5"


def document():
    return made("AWS::ApiGatewayV2::Api")["HttpApi"]["Body"]


def test_there_are_two_routes_and_each_takes_any_method():
    assert {path: list(methods) for path, methods in document()["paths"].items()} == {OPEN: [ANY], SIGNED: [ANY]}
    assert document()["paths"][OPEN][ANY]["isDefaultRoute"] is True


@pytest.mark.parametrize("path", [OPEN, SIGNED])
def test_each_reaches_the_api_function_as_a_version_2_event(path):
    integration = document()["paths"][path][ANY]["x-amazon-apigateway-integration"]
    assert integration["payloadFormatVersion"] == "2.0"
    assert "${ApiFunction.Arn}" in json.dumps(integration["uri"])


def test_only_the_iam_route_asks_for_a_signature():
    assert "security" not in document()
    assert "security" not in document()["paths"][OPEN][ANY]
    assert document()["paths"][SIGNED][ANY]["security"] == [{"AWS_IAM": []}]
    schemes = document()["components"]["securitySchemes"]
    assert {name: scheme["x-amazon-apigateway-authtype"] for name, scheme in schemes.items()} == {"AWS_IAM": "awsSigv4"}


def test_this_gateway_alone_may_invoke_the_function_and_may_for_both_routes():
    """The function believes the identity in its event, so nothing else may be allowed to make one."""
    (permission,) = made("AWS::Lambda::Permission").values()
    assert (permission["FunctionName"], permission["Principal"]) == ({"Ref": "ApiFunction"}, "apigateway.amazonaws.com")
    values = Values("stack", {})
    values.known.update({"AWS::Partition": "aws", "AWS::AccountId": "111122223333", "HttpApi": "a1b2c3d4e5"})
    text, variables = permission["SourceArn"]["Fn::Sub"]
    values.known.update(values.resolve(variables))
    allowed = values.resolve({"Fn::Sub": text})
    for route in ("$default", "*/iam/{proxy+}", "POST/iam/v1/deliveries"):
        assert fnmatchcase(f"{API_ARN}/$default/{route}", allowed)
        assert not fnmatchcase(f"{API_ARN}x/$default/{route}", allowed)


def test_the_manuals_policy_lets_a_caller_use_the_iam_route_of_this_api():
    assert translated()["Outputs"]["HttpApiId"]["Value"] == {"Ref": "HttpApi"}
    (block,) = re.findall(r"```json\n(.*?)```", (ROOT / "docs/deploying.md").read_text(), re.DOTALL)
    (statement,) = json.loads(block)["Statement"]
    assert (statement["Effect"], statement["Action"]) == ("Allow", "execute-api:Invoke")
    allowed = statement["Resource"].replace("REGION:ACCOUNT:HTTP_API_ID", "us-east-1:111122223333:a1b2c3d4e5")
    for route in ("POST/iam/v1/deliveries", "DELETE/iam/v1/endpoints/shop"):
        assert fnmatchcase(f"{API_ARN}/$default/{route}", allowed)
        assert not fnmatchcase(f"{API_ARN}x/$default/{route}", allowed)
