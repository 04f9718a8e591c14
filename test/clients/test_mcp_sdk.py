"""The official MCP client, of whichever major version is installed, calls every tool."""

import asyncio
import contextlib

import mcp
from mcp.client.stdio import stdio_client
from mcp_cases import CALLS, ENDLESS, PROBES, TARGET, McpCase

from harness import SONDE

# Version 2 speaks the stateless revision, unless it is told to open with "initialize".
MODES = ("auto", "legacy") if hasattr(mcp, "Client") else (None,)


def plain(model):
    return model.model_dump(by_alias=True, mode="json")


class OfficialClient(McpCase):
    @contextlib.asynccontextmanager
    async def connect(self, mode, *options):
        server = mcp.StdioServerParameters(
            command=str(SONDE), args=["mcp", *options], env=self.environment(), cwd=self.folder
        )
        if mode:
            async with mcp.Client(stdio_client(server), mode=mode) as self.client:
                yield
            return
        async with stdio_client(server) as streams, mcp.ClientSession(*streams) as self.client:
            await self.client.initialize()
            yield

    async def call(self, tool, /, **arguments):
        """The client itself holds the structured content to the tool's schema."""
        result = plain(await self.client.call_tool(tool, arguments))
        self.assertFalse(result["isError"], result)
        self.called.add(tool)
        self.content = result["content"]
        return result["structuredContent"]

    async def finish(self, tool, /, **arguments):
        job = await self.call(tool, **arguments)
        while job["status"] in ("queued", "running"):
            job = await self.call("wait", job=job["job"])
        return job

    async def call_every_tool(self, mode):
        self.called = set()
        async with self.connect(mode, "--wait", "0.5"):
            for tool, arguments, named in CALLS:
                self.assertEqual((await self.finish(tool, **arguments))["exit_status"], 0)
                self.assert_mentions(self.content[0]["text"], *named)
            report = plain(await self.client.read_resource(self.content[2]["uri"]))
            self.assert_mentions(report["contents"][0]["text"], "TILE")
            begun = await self.finish("begin_probe", target=TARGET)
            job = await self.finish("run_probe", begun_by=begun["job"], calls=PROBES)
            self.assertGreater(job["result"]["targets"][TARGET]["value"], 0)
            endless = await self.call("tune", **ENDLESS)
            self.assertEqual((await self.call("wait", job=endless["job"]))["status"], "running")
            self.assertEqual(
                (await self.finish("cancel", job=endless["job"]))["status"], "cancelled"
            )
            listed = plain(await self.client.list_tools())["tools"]
        self.assertEqual(self.called, {each["name"] for each in listed})

    async def cancel_a_request(self, mode):
        self.called, has_begun = set(), asyncio.Event()

        async def note_progress(*_):
            has_begun.set()

        async with self.connect(mode, "--wait", "1000"):
            call = self.client.call_tool("tune", ENDLESS, progress_callback=note_progress)
            task = asyncio.create_task(call)
            await has_begun.wait()
            task.cancel()
            if not mode:  # Version 1 leaves the notification to its caller.
                parameters = mcp.types.CancelledNotificationParams(requestId=1)
                notification = mcp.types.CancelledNotification(params=parameters)
                await self.client.send_notification(mcp.types.ClientNotification(notification))
            self.assertEqual((await self.call("wait", job=1))["status"], "cancelled")

    def test_every_tool_is_listed_and_called(self):
        for mode in MODES:
            asyncio.run(asyncio.wait_for(self.call_every_tool(mode), self.patience_s))

    def test_a_request_is_cancelled(self):
        for mode in MODES:
            asyncio.run(asyncio.wait_for(self.cancel_a_request(mode), self.patience_s))
