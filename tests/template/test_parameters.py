"""A value that the functions could not start with has to fail the deploy instead."""

import re
from ipaddress import ip_network

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from postdate.local.template import Values, functions, template
from postdate.server.aws.settings import Settings
from postdate.server.store.shards import DEFAULT_SHARDS
from tests.template.translated import ROOT, made

PARAMETERS = template()["Parameters"]


def accepts(name, value):
    return re.fullmatch(PARAMETERS[name]["AllowedPattern"], value) is not None


def settings_with(**parameters):
    values = Values("stack", parameters)
    values.known.update(dict.fromkeys(template()["Resources"], "made"))
    values.known["TargetRole.Arn"] = "made"
    return Settings.from_environment(functions(values, "https://postdate.test")["SQS"].environment)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("AllowedNetworks", "10.0.0.0/16, 192.168.1.7,fd00::/8 "),
        ("AllowedNetworks", "127.0.0.0/8,::1/128"),
        ("AlarmEmail", "on-call+postdate@mail.example.com"),
        ("SubnetIds", "subnet-0a1b2c3d,subnet-0123456789abcdef0"),
        ("SecurityGroupIds", "sg-0a1b2c3d"),
        *(("PublicUrl", f"https://hooks.example.com{rest}") for rest in ("", "/", ":8443", "/postdate/v1.0/")),
        ("PermissionsBoundaryArn", "arn:aws:iam::111122223333:policy/platform/teams/Boundary"),
        ("PermissionsBoundaryArn", "arn:aws-us-gov:iam::aws:policy/PowerUserAccess"),
    ],
)
def test_a_good_value_is_accepted(name, value):
    assert accepts(name, value)
    assert accepts(name, PARAMETERS[name]["Default"])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("AllowedNetworks", v) for v in ("10.0.0/8", "10.0.0.0/33", "10.0.0.256", "010.0.0.0/8", "internal")),
        *(("AllowedNetworks", v) for v in ("fd00:/8", "fd00::/129", "1::2::3", "1:2:3:4::5:6:7:8", "10.0.0.1;::1")),
        ("AlarmEmail", "on-call"),
        ("AlarmEmail", "a@example.com,b@example.com"),
        ("SubnetIds", "subnet-0a, subnet-0b"),
        ("SecurityGroupIds", "subnet-0a"),
        *(("PublicUrl", v) for v in ("hooks.example.com", "http://hooks.example.com", "https://", "https://hooks")),
        *(("PublicUrl", v) for v in ("https://me:secret@example.com", "https://example..com", " https://example.com")),
        *(("PublicUrl", f"https://example.com{rest}") for rest in ("?a=b", "/#top", "/a b", "/../a", "//a", ":", "\n")),
        ("PermissionsBoundaryArn", "Boundary"),
        ("PermissionsBoundaryArn", "arn:aws:iam::111122223333:role/Boundary"),
    ],
)
def test_a_mistyped_value_is_refused(name, value):
    assert not accepts(name, value)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.ip_addresses().map(str), st.integers(0, 32), st.integers(0, 45), st.sampled_from(":./0f9, "))
def test_networks_that_pass_the_pattern_can_be_read_even_after_a_slip(address, prefix, place, slip):
    block = f"{address}/{prefix}"
    if ":" not in address or "." not in address:  # IPv4 written inside IPv6 is left out.
        assert accepts("AllowedNetworks", block)
        assert settings_with(AllowedNetworks=block).policy.allowed_networks == (ip_network(block, strict=False),)
    for slipped in (block[:place] + slip + block[place:], block[:place] + block[place + 1 :]):
        if accepts("AllowedNetworks", slipped):
            assert settings_with(AllowedNetworks=slipped).policy.allowed_networks


@pytest.mark.parametrize("name", ["HorizonMinutes", "RetentionDays", "Shards"])
def test_a_fraction_which_cloudformation_takes_for_a_number_does_not_stop_the_functions(name):
    assert settings_with(**{name: "10.0"}) == settings_with(**{name: "10"})


def test_by_default_only_https_to_public_addresses_is_sent():
    policy = settings_with().policy
    assert (policy.allow_http, policy.allowed_networks) == (False, ())


@pytest.mark.parametrize(
    ("given", "base"),
    [
        ("", "https://a1.execute-api.us-east-1.amazonaws.com"),
        ("https://hooks.example.com", "https://hooks.example.com"),
    ],
)
def test_the_consumer_is_given_the_public_url_or_else_the_gateways(given, base):
    values = Values("stack", {"PublicUrl": given})
    values.known.update({"HttpApi": "a1", "AWS::URLSuffix": "amazonaws.com"})
    variables = made("AWS::Lambda::Function")["DeliverFunction"]["Environment"]["Variables"]
    assert values.resolve(variables["API_URL"]) == base


@pytest.mark.parametrize("ending", ["", "/", "/postdate", "/postdate/"])
def test_receipt_urls_start_with_the_public_url(make_rig, ending):
    public_url = f"https://hooks.example.com{ending}"
    rig = make_rig(parameters={"PublicUrl": public_url})
    receiver = rig.receiver(202)
    rig.create(id="render", url=receiver.url, receipt_timeout="10m")
    rig.advance(1)
    # A domain's mapping takes its own part off the path.
    path = receiver.requests[0].headers["postdate-receipt-url"].removeprefix(public_url.rstrip("/"))
    assert path.startswith("/v1/receipts/render/")
    assert rig.client().post(path, json={"status": "done"}).status_code == 200


@pytest.mark.parametrize("given", ["", "arn:aws:iam::111122223333:policy/Boundary"])
def test_every_role_has_the_permissions_boundary_even_one_that_sam_makes(given):
    values = Values("stack", {"PermissionsBoundaryArn": given})
    values.known["AWS::NoValue"] = None
    boundaries = {name: values.resolve(role["PermissionsBoundary"]) for name, role in made("AWS::IAM::Role").items()}
    assert "SweepFunctionEachMinuteRole" in boundaries
    assert set(boundaries.values()) == {given or None}


def test_shards_cannot_go_below_the_number_that_is_always_read():
    assert PARAMETERS["Shards"]["MinValue"] == PARAMETERS["Shards"]["Default"] == DEFAULT_SHARDS


def test_the_manual_gives_every_parameter_with_its_default_and_every_output():
    manual = (ROOT / "docs/deploying.md").read_text()
    for name, parameter in PARAMETERS.items():
        default = f"`{parameter['Default']}`" if parameter["Default"] != "" else "none"
        assert f"| `{name}` | {default} |" in manual
    assert [name for name in template()["Outputs"] if f"`{name}`" not in manual] == []
