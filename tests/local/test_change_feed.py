"""The feed of changes says what the table holds, whatever a write asked for."""

import json

from postdate.local.changes import follow_table
from postdate.local.emulated_aws import AwsCall


def test_a_repeated_transaction_does_not_report_deleting_an_item_that_was_made_again(quick_rig):
    aws, table, seen = quick_rig.host.aws, quick_rig.host.table_name, {}
    follow_table(aws, table, seen.update)
    item, other = ({"pk": {"S": name}, "sk": {"S": "-"}} for name in ("item", "other"))
    steps = [{"Delete": {"TableName": table, "Key": item}}, {"Put": {"TableName": table, "Item": other}}]

    def write(operation, **request):
        aws.answer(AwsCall("dynamodb", operation, json.dumps(request).encode(), None))
        return seen["item", "-"]

    assert write("TransactWriteItems", TransactItems=steps, ClientRequestToken="once") is None
    assert write("PutItem", TableName=table, Item=item) == item
    assert write("TransactWriteItems", TransactItems=steps, ClientRequestToken="once") == item
