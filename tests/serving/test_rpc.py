"""Between the gateway's stub and an inner service."""

import asyncio
import json
import logging
from contextlib import AsyncExitStack

import pytest

from prparty.runtime.deadlines import deadline_in, time_left
from prparty.runtime.errors import BadInput, DeadlineExceeded, PermissionDenied, PrPartyError, Unavailable
from prparty.runtime.rpc.credentials import ServiceTrust
from prparty.runtime.rpc.server import GrpcServer
from prparty.runtime.rpc.stubs import Stub
from prparty.runtime.telemetry.logs import JsonFormatter
from prparty.serving.inner import admitting, served_service
from prparty.v1.context_pb2 import GatherRequest
from prparty.v1.voice_pb2 import SpeakRequest, SpeakResponse
from tests.support.certificates import certificate
from tests.support.gateways import ANY_PORT
from tests.support.servers import PATIENCE

OPEN = ServiceTrust()


class Voice:
    def __init__(self, speak=None):
        self._speak, self.calls = speak, 0

    async def speak(self, request):
        self.calls += 1
        return self._speak(request) if self._speak else SpeakResponse()


@pytest.fixture
async def network():
    class Network(AsyncExitStack):
        async def serve(self, service, name="voice", trust=OPEN):
            server = GrpcServer(name, admitting(service, trust), ANY_PORT, trust.server_credentials())
            await server.start()
            self.push_async_callback(server.stop, 0)
            return server

        def stub(self, address, name="voice", trust=OPEN):
            stub = Stub(name, str(address), trust)
            self.push_async_callback(stub.close)
            return stub

        async def connect(self, service, name="voice"):
            return self.stub((await self.serve(service, name)).address, name)

    async with Network() as opened:
        yield opened


def raising(error):
    def speak(_):
        raise error

    return Voice(speak)


@pytest.mark.parametrize("error", [BadInput("line 3 ☃"), Unavailable("the model is down")])
async def test_a_services_own_error_arrives_as_itself_and_is_not_retried(network, error):
    service = raising(error)
    with pytest.raises(type(error), match=str(error)):
        await (await network.connect(service)).speak(SpeakRequest())
    assert service.calls == 1


async def test_a_very_long_error_keeps_its_kind(network):
    with pytest.raises(BadInput, match="🎲"):
        await (await network.connect(raising(BadInput("🎲" * 50_000)))).speak(SpeakRequest())


async def test_a_bugs_text_reaches_neither_the_caller_nor_the_log(network, caplog):
    with pytest.raises(PrPartyError, match="internal error") as failure:
        await (await network.connect(raising(KeyError("password = 1")))).speak(SpeakRequest())
    (line,) = [JsonFormatter("voice").format(record) for record in caplog.records if record.levelno >= logging.ERROR]
    assert json.loads(line)["exception"]["type"] == "KeyError"
    assert json.loads(line)["exception"]["stack"][-1].endswith(" speak")
    assert "password" not in line + str(failure.value)


async def test_the_deadline_and_a_large_message_both_cross(network):
    def echo(request):
        return SpeakResponse(lines={"left": str(time_left()), "text": request.findings[0].title})

    stub, text = await network.connect(Voice(echo)), "x" * 20_000_000
    with deadline_in(PATIENCE):
        lines = (await stub.speak(SpeakRequest(findings=[{"title": text}]))).lines
    assert 0 < float(lines["left"]) < PATIENCE + 2  # gRPC rounds a deadline up
    assert lines["text"] == text


async def test_a_passed_deadline_cancels_the_remote_work(network, voice):
    stub = await network.connect(voice)
    with deadline_in(1), pytest.raises(DeadlineExceeded):
        await stub.speak(SpeakRequest())
    await asyncio.wait_for(voice.cancelled.wait(), PATIENCE)


async def test_calls_spread_over_replicas_and_avoid_one_that_has_gone(network):
    replicas = [Voice(), Voice()]
    servers = [await network.serve(replica) for replica in replicas]
    stub = network.stub("ipv4:" + ",".join(str(server.address) for server in servers))
    async with asyncio.timeout(PATIENCE):
        while min(replica.calls for replica in replicas) < 3:
            await stub.speak(SpeakRequest())
    before = replicas[1].calls
    await servers[0].stop(0)
    await asyncio.gather(*(stub.speak(SpeakRequest()) for _ in range(6)))
    assert replicas[1].calls == before + 6


async def test_the_service_token_is_required(network):
    service, new, old = Voice(), "n" * 16, "o" * 16
    server = await network.serve(service, trust=ServiceTrust(f"{new},{old}"))
    for token in ("", "x" * 16):
        with pytest.raises(Unavailable, match="PRPARTY_SERVICE_TOKEN"):
            await network.stub(server.address, trust=ServiceTrust(token)).speak(SpeakRequest())
    await network.stub(server.address, trust=ServiceTrust(old)).speak(SpeakRequest())
    assert service.calls == 1


async def test_mutual_tls_admits_only_a_known_certificate(network, tmp_path):
    service, ours, stranger = Voice(), certificate(tmp_path, "ours"), certificate(tmp_path, "stranger")
    server = await network.serve(service, trust=ServiceTrust("", *ours, ours[0]))
    trusts = [ServiceTrust("", *ours, ours[0]), ServiceTrust("", *stranger, ours[0]), OPEN]
    calls = [network.stub(server.address, trust=trust).speak(SpeakRequest()) for trust in trusts]
    admitted, *refused = await asyncio.gather(*calls, return_exceptions=True)
    assert (admitted, service.calls) == (SpeakResponse(), 1)
    assert [str(error) for error in refused] == ["the voice service is unavailable"] * 2  # and names no address


async def test_a_served_context_service_reads_no_local_path(network, repo):
    repo.commit({"private.py": "x = 1\n"})
    stub = await network.connect(served_service("context"), "context")
    with pytest.raises(PermissionDenied):
        await stub.gather(GatherRequest(source={"local": {"path": str(repo.path), "commit": "HEAD"}}))


async def test_a_port_in_use_is_an_error(network):
    taken = (await network.serve(Voice())).address
    with pytest.raises(BadInput, match="in use"):
        GrpcServer("voice", admitting(Voice(), OPEN), taken, None)


class NameServer(asyncio.DatagramProtocol):
    """Knows no name until `ready` is set, like a cluster's DNS while a service has no ready pod."""

    ready = False

    def connection_made(self, transport):
        self.transport = transport

    def datagram_received(self, query, sender):
        question = query[12 : query.index(b"\0", 12) + 5]
        found = self.ready and question.endswith(b"\0\1\0\1")  # an IPv4 address was asked for
        header = query[:2] + bytes([0x81, 0x80 if self.ready else 0x83, 0, 1, 0, found, 0, 0, 0, 0])
        loopback = b"\xc0\x0c\0\1\0\1\0\0\0\0\0\4\x7f\0\0\1"
        self.transport.sendto(header + question + loopback * found, sender)


async def test_a_service_is_called_as_soon_as_dns_knows_it(network):
    server = await network.serve(Voice())
    socket, dns = await asyncio.get_running_loop().create_datagram_endpoint(NameServer, local_addr=("127.0.0.1", 0))
    network.callback(socket.close)
    stub = network.stub(f"dns://127.0.0.1:{socket.get_extra_info('sockname')[1]}/voice.test.:{server.address.port}")
    with pytest.raises(Unavailable):
        await stub.speak(SpeakRequest())

    await asyncio.sleep(1.3)  # gRPC has asked a second time by now, and would not ask again for over a second
    with pytest.raises(Unavailable):
        await stub.speak(SpeakRequest())
    dns.ready = True
    await asyncio.sleep(0.6)
    assert await stub.speak(SpeakRequest()) == SpeakResponse()
