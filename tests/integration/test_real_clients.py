"""The clients that people use for GraphQL, AWS and Stripe, each at an episode's URL on loopback."""

import pytest

from tests.network.servers import ROOT, episode, mcp_client, serving

CORPUS = ROOT / "benchmarks" / "corpus"


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture(scope="module")
def postgraphile():
    with serving(CORPUS / "postgraphile" / "capture.har.gz") as server:
        yield server


@pytest.fixture(scope="module")
def moto():
    with serving(CORPUS / "moto" / "capture.har.gz") as server:
        yield server


@pytest.fixture(scope="module")
def localstripe():
    with serving(CORPUS / "localstripe" / "capture.har.gz") as server:
        yield server


@pytest.fixture
def graphql(postgraphile):
    gql = pytest.importorskip("gql")
    from gql.transport.httpx import HTTPXTransport

    with episode(postgraphile) as own, gql.Client(transport=HTTPXTransport(f"{own.base}/graphql")) as session:
        yield lambda document, **variables: session.execute(gql.GraphQLRequest(document, variable_values=variables))


def test_gql_asks_what_was_never_recorded(graphql):
    document = "query($id: Int!) { who: userById(id: $id) { __typename ...Name } allUsers { totalCount } }"
    answer = graphql(document + " fragment Name on User { login: username }", id=2)
    assert answer == {"who": {"__typename": "User", "login": "omar"}, "allUsers": {"totalCount": 6}}


def test_gql_creates_changes_and_deletes(graphql):
    create = "mutation($input: CreateIssueInput!) { createIssue(input: $input) { issue { id status } } }"
    made = graphql(create, input={"issue": {"projectId": 3, "title": "Salt"}})["createIssue"]["issue"]
    assert made["status"] == "OPEN"
    change = "mutation($id: Int!) { updateIssueById(input: {id: $id, issuePatch: {priority: 5}}) { issue { id } } }"
    graphql(change, id=made["id"])
    read = "query($id: Int!) { issueById(id: $id) { title priority projectByProjectId { slug } } }"
    expected = {"title": "Salt", "priority": 5, "projectByProjectId": {"slug": "infra"}}
    assert graphql(read, id=made["id"]) == {"issueById": expected}
    graphql("mutation($id: Int!) { deleteIssueById(input: {id: $id}) { issue { id } } }", id=made["id"])
    assert graphql(read, id=made["id"]) == {"issueById": None}


def test_gql_follows_cursors(graphql):
    page = "query($after: Cursor) { allIssues(first: 4, after: $after) { nodes { id } pageInfo { endCursor } } }"
    first = graphql(page)["allIssues"]
    second = graphql(page, after=first["pageInfo"]["endCursor"])["allIssues"]
    assert [issue["id"] for issue in first["nodes"] + second["nodes"]] == list(range(1, 9))


def test_gql_raises_the_applications_error(graphql):
    from gql.transport.exceptions import TransportQueryError

    with pytest.raises(TransportQueryError, match="unique"):
        graphql('mutation { createUser(input: {user: {username: "omar"}}) { user { id } } }')


@pytest.fixture
def aws(moto):
    boto3 = pytest.importorskip("boto3")
    from botocore.config import Config

    session = boto3.Session("testing", "testing", region_name="eu-west-1")
    with episode(moto) as own:
        yield lambda service: session.client(service, endpoint_url=own.base, config=Config(retries={"max_attempts": 0}))


def test_boto3_puts_overwrites_and_deletes_a_parameter(aws):
    ssm, name = aws("ssm"), "/salt/grain"
    assert ssm.put_parameter(Name=name, Type="String", Value="fine")["Version"] == 1
    with pytest.raises(ssm.exceptions.ParameterAlreadyExists):
        ssm.put_parameter(Name=name, Type="String", Value="coarse")
    assert ssm.put_parameter(Name=name, Type="String", Value="coarse", Overwrite=True)["Version"] == 2
    assert ssm.get_parameter(Name=name)["Parameter"]["Value"] == "coarse"
    ssm.delete_parameter(Name=name)
    with pytest.raises(ssm.exceptions.ParameterNotFound):
        ssm.get_parameter(Name=name)


def test_boto3_creates_and_lists_a_secret(aws):
    secrets = aws("secretsmanager")
    made = secrets.create_secret(Name="salt", SecretString="dummy-salt-key", Description="Fine")
    assert secrets.describe_secret(SecretId=made["ARN"])["Description"] == "Fine"
    assert secrets.get_secret_value(SecretId=made["ARN"])["SecretString"] == "dummy-salt-key"
    assert "salt" in [secret["Name"] for secret in secrets.list_secrets()["SecretList"]]


def test_boto3_sends_back_the_url_of_a_queue(aws):
    sqs = aws("sqs")
    url = sqs.create_queue(QueueName="salt", Attributes={"VisibilityTimeout": "45"})["QueueUrl"]
    assert url == f"{sqs.meta.endpoint_url}/123456789012/salt"
    assert url in sqs.list_queues()["QueueUrls"]
    assert sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["All"])["Attributes"]["VisibilityTimeout"] == "45"
    sqs.delete_queue(QueueUrl=url)
    with pytest.raises(sqs.exceptions.QueueDoesNotExist):
        sqs.get_queue_url(QueueName="salt")


@pytest.fixture
def stripe():
    return pytest.importorskip("stripe")


@pytest.fixture
def billing(localstripe, stripe):
    with episode(localstripe) as own:
        yield stripe.StripeClient("sk_test_own", base_addresses={"api": own.base}, max_network_retries=0).v1


def test_stripe_creates_changes_and_deletes_a_customer(billing, stripe):
    made = billing.customers.create(
        {"email": "i@example.com", "address": {"city": "Porto"}, "metadata": {"tier": "solo"}}
    )
    billing.customers.update(made.id, {"email": "ines@example.com"})
    read = billing.customers.retrieve(made.id)
    assert (read.email, read.address.city, read.metadata.tier) == ("ines@example.com", "Porto", "solo")
    assert billing.customers.delete(made.id).deleted
    with pytest.raises(stripe.InvalidRequestError) as raised:
        billing.customers.retrieve(made.id)
    assert raised.value.http_status == 404


def test_stripe_gets_numbers_and_booleans_back(billing):
    rate = billing.tax_rates.create({"display_name": "IVA", "percentage": 23, "inclusive": True})
    assert (rate.percentage, rate.inclusive) == (23, True)


def test_stripe_pages_through_a_list(billing):
    everyone = [customer.id for customer in billing.customers.list().data]
    assert [customer.id for customer in billing.customers.list({"limit": 2}).auto_paging_iter()] == everyone


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("application", "tool", "body"),
    [
        ("postgraphile", "create_user", {"input": {"user": {"username": "salt"}}}),
        ("moto", "amazon_ssm_put_parameter", {"Name": "salt", "Type": "String", "Value": "fine"}),
        ("localstripe", "post_products", {"name": "salt", "type": "service"}),
    ],
)
async def test_each_dialect_writes_over_mcp(request, application, tool, body):
    server = request.getfixturevalue(application)
    with episode(server) as own:
        async with mcp_client(own) as client:
            result = await client.call_tool(tool, {"body": body})
        created = server.http.get(f"{own.control}/changes").json()["created"]
    assert result.structured_content["status"] == 200
    assert any("salt" in entity["fields"].values() for entity in created)
