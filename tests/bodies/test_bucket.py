"""The adapter against moto's S3, and local mode's bucket against the same expectations."""

import boto3
import pytest
from moto import mock_aws

from postdate.contract.errors import Unavailable
from postdate.server.aws.cache import Cache
from postdate.server.aws.clients import CONFIG, Aws
from postdate.server.bodies.bucket import Bucket

HOUR = "2027-01-14T11/"
KEY = f"{HOUR}k/delivery/one/-"


@pytest.fixture
def s3():
    with mock_aws():
        client = boto3.client("s3", config=CONFIG)
        for name in ("bodies", "left-behind"):
            client.create_bucket(Bucket=name)
        yield client


@pytest.fixture
def deployed_with(quick_rig, s3):
    """The bucket of a function that was deployed with this name."""
    app = quick_rig.app
    return lambda name: Bucket(
        name, app.bodies.bucket.used, app.pointers, Cache(app.clock, app.workers), Aws(lambda service: s3)
    )


@pytest.fixture(params=["moto", "local"])
def bucket(request, quick_rig):
    if request.param == "moto":
        return request.getfixturevalue("deployed_with")("bodies")
    return Bucket(
        "bodies", quick_rig.app.bodies.bucket.used, quick_rig.app.pointers, quick_rig.app.cache, quick_rig.app.aws
    )


def test_objects_are_read_listed_in_pages_and_deleted(bucket):
    keys = [f"{HOUR}k/delivery/user:{number}/-" for number in range(3)]
    for key in (*keys, "2027-01-14T12/k/delivery/other/-"):
        bucket.put(key, b"\x00\n" + key.encode())
    assert bucket.get(keys[1]) == b"\x00\n" + keys[1].encode()
    assert bucket.page(HOUR, None, 2) == (keys[:2], True)
    for _ in range(2):
        bucket.delete(keys[1])
    assert bucket.page(HOUR, keys[1], 2) == (keys[2:], False)
    assert bucket.get(keys[1]) is None


def test_what_was_stored_during_a_failed_deploy_is_read_listed_and_deleted_after_a_good_one(deployed_with, s3):
    failed, good = deployed_with("left-behind"), deployed_with("bodies")
    keys = [f"{HOUR}{number}/delivery/one/-" for number in range(4)]
    for bucket, key in zip((failed, good, failed, good), keys, strict=True):
        bucket.put(key, key.encode())
    assert [good.get(key) for key in keys] == [failed.get(key) for key in keys] == [key.encode() for key in keys]
    assert (good.page(HOUR, None, 3), good.page(HOUR, keys[2], 3)) == ((keys[:3], True), (keys[3:], False))
    for key in keys:
        good.delete(key)
    assert [s3.list_objects_v2(Bucket=name)["KeyCount"] for name in ("bodies", "left-behind")] == [0, 0]


def test_an_earlier_bucket_that_was_deleted_holds_nothing_up(deployed_with, s3):
    deployed_with("left-behind").put(KEY, b"")
    s3.delete_object(Bucket="left-behind", Key=KEY)
    s3.delete_bucket(Bucket="left-behind")
    bucket = deployed_with("bodies")
    bucket.delete(KEY)
    assert (bucket.get(KEY), bucket.page(HOUR, None, 1)) == (None, ([], False))


@pytest.mark.parametrize(("answer", "says"), [((503, "SlowDown"), "SlowDown"), ((403, "AccessDenied"), "left-behind")])
def test_trouble_in_an_earlier_bucket_is_not_taken_for_a_missing_body(quick_rig, answer, says):
    app = quick_rig.app
    app.bodies.bucket.used.add("left-behind")
    quick_rig.once(lambda call: b"left-behind" in call.body, answer=answer, times=9)
    with pytest.raises(Unavailable, match=says):
        Bucket("bodies", app.bodies.bucket.used, app.pointers, app.cache, app.aws).get(KEY)


@pytest.mark.parametrize("call", [("put", KEY, b""), ("get", KEY), ("delete", KEY), ("page", HOUR, None, 1)])
def test_a_function_that_has_not_been_told_of_the_bucket_yet_asks_for_a_retry(deployed_with, call):
    operation, *arguments = call
    with pytest.raises(Unavailable, match="A deploy"):
        getattr(deployed_with(""), operation)(*arguments)
