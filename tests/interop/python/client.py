"""The zeep client, driven as clients.py describes. Argument: the WSDL's URL."""

import base64
import json
import sys

import zeep
from zeep.helpers import serialize_object

CLOSED = "{urn:example:archive}ShelfClosed"


class CountingTransport(zeep.Transport):
    """zeep puts attachments back into the reply without a trace, so they are counted here."""

    def post(self, address, message, headers):
        response = super().post(address, message, headers)
        self.attachments = response.content.count(b"<xop:Include")
        return response


def call(client, command):
    port = client.bind("ArchiveService", command["port"])
    match command["operation"]:
        case "Describe":
            reader = {"name": command["name"], "card": command["card"]}
            return port.Describe(
                command["shelf"], command["title"], _soapheaders={"reader": reader}
            )
        case "Upload":
            return port.Upload(base64.b64decode(command["content"]))
        case "Download":
            content = base64.b64encode(port.Download(command["sha256"])).decode()
            return {"content": content, "attachments": client.transport.attachments}


def answer(client, command):
    try:
        return call(client, command)
    except zeep.exceptions.Fault as fault:
        result = {"code": fault.code, "reason": fault.message}
        if fault.detail is not None and (closed := fault.detail.find(CLOSED)) is not None:
            result["closed"] = client.get_element(CLOSED).parse(closed, client.wsdl.types)
        return result


def main():
    client = zeep.Client(sys.argv[1], transport=CountingTransport())
    for line in sys.stdin:
        print(json.dumps(serialize_object(answer(client, json.loads(line)))), flush=True)


if __name__ == "__main__":
    main()
