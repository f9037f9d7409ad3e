"""The update from each release's template has to be one that CloudFormation can make in place."""

from dataclasses import replace

import pytest
import yaml
from cfnlint.schema import PROVIDER_SCHEMA_MANAGER

from postdate.local.template import REGION, Values, _Loader, template
from postdate.server.aws.settings import Settings
from tests.support.older_release import RELEASES, check_out
from tests.template.translated import made, translate, translated

# The properties that can change without a replacement. Any edit to a secret's properties risks a new value.
IN_PLACE = {
    "AWS::DynamoDB::Table": {"AttributeDefinitions", "GlobalSecondaryIndexes", "DeletionProtectionEnabled"},
    "AWS::S3::Bucket": set(),
    "AWS::SQS::Queue": {"VisibilityTimeout", "MessageRetentionPeriod", "RedrivePolicy"},
    "AWS::SecretsManager::Secret": {"Description"},
}


@pytest.fixture(scope="module", params=RELEASES)
def released(request, tmp_path_factory):
    checkout = check_out(tmp_path_factory.mktemp("release"), request.param)
    return yaml.load((checkout / "template.yaml").read_text(), _Loader)


def differing(old, new):
    return {name for name in old.keys() | new.keys() if old.get(name) != new.get(name)}


def test_no_table_bucket_queue_or_secret_is_removed_or_replaced(released):
    holders = {name: resource for name, resource in released["Resources"].items() if resource["Type"] in IN_PLACE}
    assert len(holders) >= 5
    for name, old in holders.items():
        new = template()["Resources"][name]
        assert new["Type"] == old["Type"]
        assert differing(old["Properties"], new["Properties"]) <= IN_PLACE[old["Type"]], name


def test_the_api_keeps_its_url_and_its_open_route_and_each_role_keeps_its_arn(released):
    kinds = ("AWS::ApiGatewayV2::Api", "AWS::ApiGatewayV2::Stage", "AWS::Lambda::Permission", "AWS::IAM::Role")
    old, new = translate(released)["Resources"], translated()["Resources"]
    assert {resource["Type"] for resource in old.values()} >= set(kinds)
    for name, kind in ((name, resource["Type"]) for name, resource in old.items() if resource["Type"] in kinds):
        replacing = PROVIDER_SCHEMA_MANAGER.get_resource_schema(REGION, kind).schema["createOnlyProperties"]
        changed = {f"/properties/{part}" for part in differing(old[name]["Properties"], new[name]["Properties"])}
        assert (new[name]["Type"], changed & set(replacing)) == (kind, set()), name
    before, after = (version["HttpApi"]["Properties"]["Body"]["paths"] for version in (old, new))
    assert before == {"$default": after["$default"]}


def test_a_failed_update_deletes_nothing_that_it_made_and_that_may_hold_data(released):
    for name, resource in template()["Resources"].items():
        holds_only_timers = resource["Type"] == "AWS::SQS::Queue"  # The sweep replaces those.
        if resource["Type"] in IN_PLACE and not holds_only_timers and name not in released["Resources"]:
            assert resource.get("DeletionPolicy") == "Retain", name


def of_the_table(version, part, name):
    return {entry[name]: entry for entry in version["Resources"]["Table"]["Properties"][part]}


def test_exactly_one_index_is_removed_and_none_is_added_or_edited(released):
    """CloudFormation allows one index to be added or removed in each update."""
    old, new = (of_the_table(version, "GlobalSecondaryIndexes", "IndexName") for version in (released, template()))
    assert differing(old, new) == old.keys() - new.keys() == {"tags"}


def test_its_key_attributes_go_with_the_index_and_no_other_is_edited(released):
    """DynamoDB refuses a definition that no key uses, and an edit to one replaces the table."""
    old, new = (of_the_table(version, "AttributeDefinitions", "AttributeName") for version in (released, template()))
    removed = of_the_table(released, "GlobalSecondaryIndexes", "IndexName")["tags"]
    assert differing(old, new) == old.keys() - new.keys() == {key["AttributeName"] for key in removed["KeySchema"]}


def test_the_released_parameters_and_outputs_remain_and_new_parameters_are_optional(released):
    parameters = template()["Parameters"]
    for name, old in released["Parameters"].items():
        in_the_changelog = {"Default"} if name == "LogRetentionDays" else set()
        assert differing(old, parameters[name]) <= {"Description", "ConstraintDescription", *in_the_changelog}, name
    assert all("Default" in parameter for parameter in parameters.values())
    assert released["Outputs"].keys() <= template()["Outputs"].keys()


def variables_of(version, function):
    parts = (version["Globals"]["Function"], version["Resources"][function]["Properties"])
    return {name for part in parts for name in part.get("Environment", {}).get("Variables", {})}


def test_each_function_runs_with_a_releases_variables_as_it_would_with_the_default_parameters(released, make_rig):
    """Lambda updates code and variables one after the other, and runs the function in between."""
    host = make_rig(
        strict=True, parameters={"BulkConcurrency": template()["Parameters"]["BulkConcurrency"]["Default"]}
    ).host
    # Local mode fills in the API's own URL, which a deployed stack leaves to the parameter.
    deployed = made("AWS::Lambda::Function")["ApiFunction"]["Environment"]["Variables"]
    api_url = Values("stack", {}).resolve(deployed["API_URL"])
    api = replace(host.api, environment={**host.api.environment, "API_URL": api_url})
    for function in (api, host.consumer, host.sweeper):
        then = variables_of(released, function.name)
        assert then <= function.environment.keys()
        old = Settings.from_environment({name: function.environment[name] for name in then})
        changed = differing(vars(old), vars(Settings.from_environment(function.environment)))
        # The name of a resource can have no default. Work that needs one waits for it, or uses the queue that it has.
        assert changed <= {"bucket_name", "target_role_arn", "queue_urls"}
        assert set(old.queue_urls.values()) == {function.environment["QUEUE_URL"]}
