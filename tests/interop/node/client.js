// The node-soap client, driven as clients.py describes. Argument: the WSDL's URL.
import { Buffer } from "node:buffer";
import process from "node:process";
import { createInterface } from "node:readline";
import soap from "soap";

const NAMESPACE = "urn:example:archive";

const operations = {
  Describe(client, send, { shelf, title, name, card }) {
    client.addSoapHeader({ Reader: { "a:name": name, "a:card": card } }, "", "a", NAMESPACE);
    return send({ shelf, title });
  },

  // node-soap packs the MIME parts, and leaves the xop:Include to its user.
  Upload(client, send, { content }) {
    const contentId = "upload@example";
    const body = Buffer.from(content, "base64");
    const $xml = `<xop:Include xmlns:xop="http://www.w3.org/2004/08/xop/include" href="cid:${contentId}"/>`;
    const attachments = [{ mimetype: "application/octet-stream", contentId, name: "upload", body }];
    return send({ content: { $xml } }, { attachments });
  },

  async Download(client, send, { sha256 }) {
    await send({ sha256 });
    const { parts } = client.lastResponseAttachments;
    return { content: parts[0].body.toString("base64"), attachments: parts.length };
  },
};

function readFault(fault) {
  const text = (node) => node.$value ?? node;
  return {
    code: text(fault.faultcode ?? fault.Code.Value),
    reason: text(fault.faultstring ?? fault.Reason.Text),
    closed: (fault.detail ?? fault.Detail)?.ShelfClosed,
  };
}

async function answer(command) {
  const client = await soap.createClientAsync(process.argv[2], {
    // node-soap does not take the SOAP version from the port's binding.
    forceSoap12Headers: command.port === "Soap12",
    parseResponseAttachments: true,
  });
  const method = client.ArchiveService[command.port][command.operation];
  const send = (body, options) =>
    new Promise((resolve, reject) => {
      method(body, (error, result) => (error ? reject(error) : resolve(result)), options);
    });
  try {
    return await operations[command.operation](client, send, command);
  } catch (error) {
    const fault = error.root?.Envelope?.Body?.Fault;
    if (!fault) throw error;
    return readFault(fault);
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  process.stdout.write(`${JSON.stringify(await answer(JSON.parse(line)))}\n`);
}
