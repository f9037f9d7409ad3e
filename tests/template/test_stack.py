"""What only AWS would otherwise find wrong with the template."""

import json
import tomllib

import pytest
from cfnlint.api import lint

from postdate.contract.limits import MAX_TIMEOUT_MS
from postdate.local.template import template
from postdate.server.timeouts import GRACE_MS, LEASE_MS, RECORDING_MS
from tests.template.translated import ROOT, made, translated

# The property that gives each type a name which must be unique in its region. Without it, CloudFormation makes one up.
NAMED_BY = {
    "AWS::ApiGatewayV2::Api": None,
    "AWS::ApiGatewayV2::Stage": None,
    "AWS::CloudWatch::Alarm": "AlarmName",
    "AWS::CloudWatch::Dashboard": "DashboardName",
    "AWS::DynamoDB::Table": "TableName",
    "AWS::IAM::Policy": None,  # Its name has to be unique only within its role.
    "AWS::IAM::Role": "RoleName",
    "AWS::Lambda::EventInvokeConfig": None,
    "AWS::Lambda::EventSourceMapping": None,
    "AWS::Lambda::Function": "FunctionName",
    "AWS::Lambda::Permission": None,
    "AWS::Logs::LogGroup": "LogGroupName",
    "AWS::S3::Bucket": "BucketName",
    "AWS::S3::BucketPolicy": None,
    "AWS::SNS::Subscription": None,
    "AWS::SNS::Topic": "TopicName",
    "AWS::SQS::Queue": "QueueName",
    "AWS::Scheduler::Schedule": "Name",
    "AWS::SecretsManager::Secret": "Name",
}


def function(name):
    return made("AWS::Lambda::Function")[name]


def only(kind):
    (properties,) = made(kind).values()
    return properties


def test_the_translated_template_passes_cfn_lint():
    assert lint(json.dumps(translated())) == []


def test_each_timeout_outlasts_the_one_inside_it():
    attempt = MAX_TIMEOUT_MS + RECORDING_MS
    invocation = function("DeliverFunction")["Timeout"] * 1000
    visibility = made("AWS::SQS::Queue")["TimerQueue"]["VisibilityTimeout"] * 1000
    assert attempt < invocation < LEASE_MS < visibility < GRACE_MS


def test_the_api_ends_before_the_gateway_gives_up_and_a_sweep_before_the_next():
    assert function("ApiFunction")["Timeout"] < 30
    assert only("AWS::Scheduler::Schedule")["ScheduleExpression"] == "rate(1 minute)"
    assert function("SweepFunction")["Timeout"] < 60


def test_sweeps_do_not_pile_up_behind_a_failure():
    limit = {"MaximumRetryAttempts": 0, "MaximumEventAgeInSeconds": 60}
    assert only("AWS::Scheduler::Schedule")["Target"]["RetryPolicy"] == limit
    assert only("AWS::Lambda::EventInvokeConfig").items() >= limit.items()


def test_a_timer_may_queue_itself_again():
    assert function("DeliverFunction")["RecursiveLoop"] == "Allow"


def test_the_consumer_takes_small_batches_at_once_and_reports_failures():
    consumers = {}
    for mapping in made("AWS::Lambda::EventSourceMapping").values():
        assert mapping["FunctionResponseTypes"] == ["ReportBatchItemFailures"]
        assert mapping["BatchSize"] <= 10
        assert mapping["MaximumBatchingWindowInSeconds"] == 0
        consumers[mapping["EventSourceArn"]["Fn::GetAtt"][0]] = mapping["ScalingConfig"]["MaximumConcurrency"]["Ref"]
    assert consumers == {
        "UrgentQueue": "UrgentConcurrency",
        "TimerQueue": "MaxConcurrency",
        "BulkQueue": "BulkConcurrency",
    }


def test_the_three_queues_have_the_same_timeouts():
    queues = made("AWS::SQS::Queue")
    assert queues["UrgentQueue"] == queues["TimerQueue"] == queues["BulkQueue"]


def test_no_concurrency_is_reserved_since_a_new_account_has_none_to_spare():
    assert [name for name, f in made("AWS::Lambda::Function").items() if "ReservedConcurrentExecutions" in f] == []


def test_a_failed_timer_is_kept_longer_than_it_can_have_waited():
    queues = made("AWS::SQS::Queue")
    assert queues["TimerQueue"]["RedrivePolicy"]["maxReceiveCount"] >= 5
    assert queues["TimerDeadLetterQueue"]["MessageRetentionPeriod"] > queues["TimerQueue"]["MessageRetentionPeriod"]


def test_the_api_is_throttled_and_its_paths_have_no_prefix_and_no_log():
    stage = only("AWS::ApiGatewayV2::Stage")
    assert stage["StageName"] == "$default"
    assert set(stage["DefaultRouteSettings"]) == {"ThrottlingRateLimit", "ThrottlingBurstLimit"}
    assert "AccessLogSettings" not in stage


@pytest.mark.parametrize(
    ("name", "on_delete"),
    [("Table", "RetainExceptOnCreate"), ("MasterSecret", "RetainExceptOnCreate"), ("BodyBucket", "Retain")],
)
def test_what_cannot_be_made_again_outlives_the_stack(name, on_delete):
    resource = translated()["Resources"][name]
    assert (resource["DeletionPolicy"], resource["UpdateReplacePolicy"]) == (on_delete, "Retain")


def test_the_bucket_is_private_and_encrypted_and_keeps_no_deleted_body():
    bucket = only("AWS::S3::Bucket")
    assert list(bucket["PublicAccessBlockConfiguration"].values()) == [True] * 4
    assert "AES256" in json.dumps(bucket["BucketEncryption"])
    assert not {"VersioningConfiguration", "LifecycleConfiguration"} & bucket.keys()
    denial, _ = only("AWS::S3::BucketPolicy")["PolicyDocument"]["Statement"]
    assert (denial["Effect"], denial["Condition"]) == ("Deny", {"Bool": {"aws:SecureTransport": "false"}})


def test_a_bucket_that_has_left_the_stack_still_lets_its_functions_read_and_delete():
    _, grant = only("AWS::S3::BucketPolicy")["PolicyDocument"]["Statement"]
    assert grant["Principal"] == {"AWS": [function(name)["Role"] for name in ("ApiFunction", "DeliverFunction")]}
    assert (grant["Effect"], grant["Action"]) == ("Allow", ["s3:GetObject", "s3:DeleteObject", "s3:ListBucket"])
    assert translated()["Resources"]["BodyBucketPolicy"]["DeletionPolicy"] == "Retain"
    assert '{"Ref": "BodyBucketPolicy"}' in json.dumps(function("ApiFunction"))  # So it is made before any body.


def test_each_function_logs_to_a_group_of_its_own_that_expires():
    groups = [f["LoggingConfig"]["LogGroup"]["Ref"] for f in made("AWS::Lambda::Function").values()]
    assert sorted(groups) == sorted(made("AWS::Logs::LogGroup"))
    assert all("RetentionInDays" in group for group in made("AWS::Logs::LogGroup").values())


def test_two_stacks_can_share_a_region():
    for logical_id, resource in translated()["Resources"].items():
        name = resource.get("Properties", {}).get(NAMED_BY[resource["Type"]])
        assert name is None or "${AWS::StackName}" in json.dumps(name), logical_id
    assert [name for name, output in translated()["Outputs"].items() if "Export" in output] == []


def test_dev_and_prod_are_separate_stacks_with_parameters_that_exist():
    config = tomllib.loads((ROOT / "samconfig.toml").read_text())
    assert config["dev"]["global"]["parameters"]["stack_name"] != config["prod"]["global"]["parameters"]["stack_name"]
    for environment in ("dev", "prod"):
        for override in config[environment]["deploy"]["parameters"].get("parameter_overrides", []):
            assert override.partition("=")[0] in template()["Parameters"]


def test_the_template_is_deployed_through_s3_and_fits_there():
    """It is over the 51,200 bytes that CloudFormation takes in a request."""
    config = tomllib.loads((ROOT / "samconfig.toml").read_text())
    assert [config[name]["deploy"]["parameters"]["resolve_s3"] for name in ("default", "dev", "prod")] == [True] * 3
    assert len(json.dumps(translated())) < 1_000_000


def test_lambda_logs_only_its_own_failures_and_keeps_every_line_of_ours():
    for function in made("AWS::Lambda::Function").values():
        logging = function["LoggingConfig"]
        assert (logging["LogFormat"], logging["SystemLogLevel"]) == ("JSON", "WARN")
        assert logging["ApplicationLogLevel"] == "INFO"  # The level that Lambda gives a line of metrics.
