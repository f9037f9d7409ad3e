"""The gateway's routes: one that is open, one that API Gateway protects with IAM, and the portal's slower ones."""

import json
import re
import shlex
import tomllib
from fnmatch import fnmatchcase

import pytest

from postdate.local.template import Values
from tests.template.translated import ROOT, made, translated

OPEN, SIGNED = "$default", "/iam/{proxy+}"
PORTAL = ("/portal", "/v1/portal", "/v1/portal/{proxy+}")
ROUTES = (OPEN, SIGNED, *PORTAL)
ANY = "x-amazon-apigateway-any-method"
API_ARN = "arn:aws:execute-api:us-east-1:111122223333:a1b2c3d4e5"


def document():
    return made("AWS::ApiGatewayV2::Api")["HttpApi"]["Body"]


def stage():
    (properties,) = made("AWS::ApiGatewayV2::Stage").values()
    return properties


def route_for(path):
    """API Gateway's order: a whole match, then a greedy variable, then the default."""
    paths = document()["paths"]
    greedy = (route for route in paths if route.endswith("/{proxy+}") and path.startswith(route.partition("{")[0]))
    return path if path in paths else next(greedy, OPEN)


def test_each_route_takes_any_method():
    assert {path: list(methods) for path, methods in document()["paths"].items()} == {path: [ANY] for path in ROUTES}
    assert document()["paths"][OPEN][ANY]["isDefaultRoute"] is True


@pytest.mark.parametrize("path", ROUTES)
def test_each_reaches_the_api_function_as_a_version_2_event(path):
    integration = document()["paths"][path][ANY]["x-amazon-apigateway-integration"]
    assert integration["payloadFormatVersion"] == "2.0"
    assert "${ApiFunction.Arn}" in json.dumps(integration["uri"])


def test_only_the_iam_route_asks_for_a_signature():
    assert "security" not in document()
    assert [path for path in ROUTES if "security" in document()["paths"][path][ANY]] == [SIGNED]
    assert document()["paths"][SIGNED][ANY]["security"] == [{"AWS_IAM": []}]
    schemes = document()["components"]["securitySchemes"]
    assert {name: scheme["x-amazon-apigateway-authtype"] for name, scheme in schemes.items()} == {"AWS_IAM": "awsSigv4"}


def test_this_gateway_alone_may_invoke_the_function_and_may_for_every_route():
    """The function believes the identity in its event, so nothing else may be allowed to make one."""
    (permission,) = made("AWS::Lambda::Permission").values()
    assert (permission["FunctionName"], permission["Principal"]) == ({"Ref": "ApiFunction"}, "apigateway.amazonaws.com")
    values = Values("stack", {})
    values.known.update({"AWS::Partition": "aws", "AWS::AccountId": "111122223333", "HttpApi": "a1b2c3d4e5"})
    text, variables = permission["SourceArn"]["Fn::Sub"]
    values.known.update(values.resolve(variables))
    allowed = values.resolve({"Fn::Sub": text})
    for route in ("$default", "POST/iam/v1/deliveries", "GET/portal", *(f"*{path}" for path in (SIGNED, *PORTAL))):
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


def test_the_stage_throttles_the_portals_routes_and_is_changed_only_once_they_exist():
    """API Gateway refuses the settings of a route that it lacks. The routes are part of the API's own resource."""
    assert set(stage()["RouteSettings"]) == {f"ANY {path}" for path in PORTAL}
    assert (stage()["ApiId"], made("AWS::ApiGatewayV2::Route")) == ({"Ref": "HttpApi"}, {})


@pytest.mark.parametrize("environment", ["default", "dev", "prod"])
def test_the_portals_routes_together_take_less_than_the_api_and_each_takes_a_pages_calls(environment):
    deploy = tomllib.loads((ROOT / "samconfig.toml").read_text())[environment]["deploy"]["parameters"]
    values = Values("stack", dict(override.split("=") for override in deploy.get("parameter_overrides", ())))
    for limit, of_the_api in values.resolve(stage()["DefaultRouteSettings"]).items():
        of_the_portal = [int(route[limit]) for route in values.resolve(stage()["RouteSettings"]).values()]
        assert min(of_the_portal) >= 10
        assert sum(of_the_portal) < int(of_the_api)


def test_the_portals_throttle_covers_what_a_customer_calls_and_not_the_making_of_links(quick_rig):
    paths = {"/", "/portal", *quick_rig.ok("GET", "/openapi.json")["paths"]}
    of_links = {"/v1/portal-links", "/v1/portal-links/{id}"}
    assert of_links <= paths
    throttled = {path for path in paths if route_for(path) in PORTAL}
    assert throttled == {path for path in paths if "portal" in path} - of_links
    assert {route_for(path) for path in throttled} == set(PORTAL)


def test_the_manual_frees_a_stuck_rollback_of_every_routes_settings():
    (listed,) = re.findall(r"^for route in (.+); do$", (ROOT / "docs/deploying.md").read_text(), re.MULTILINE)
    assert set(shlex.split(listed)) == set(stage()["RouteSettings"])
