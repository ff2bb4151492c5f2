# The approval service needs an invoice's figures, but not its scan. The scan waits in the store, and is back in the reply.

namespaces:
  i: urn:invoices

destinations:
  approval: ${APPROVAL:-http://127.0.0.1:8082}/approval

services:
  invoices:
    request:
      - claim_check: {park: //i:scan, keep: 1h}
    to: approval
    response:
      - claim_check: {restore: //i:scan}

tests:
  the service gets a ticket in place of the scan:
    request: <Invoice xmlns="urn:invoices"><total>74.30</total><scan>JVBERi0xLjcK</scan></Invoice>
    expect:
      sent:
        approval:
          values: {//i:total: "74.30", "starts-with(//i:scan, 'urn:wsmb:claim:')": true}

  a ticket that the bus never gave out is refused:
    request: <Invoice xmlns="urn:invoices"><total>74.30</total><scan>JVBERi0xLjcK</scan></Invoice>
    mocks:
      approval: <Approved xmlns="urn:invoices"><scan>urn:wsmb:claim:0123</scan></Approved>
    expect:
      fault: {code: rejected, reason: unknown}
