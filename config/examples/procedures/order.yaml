# An order is accepted by a clerk, billed and picked at the same time, checked, shipped and archived. If any of that
# fails, what was done is undone. office.py plays all the departments: `python3 office.py`.

namespaces:
  o: urn:shop:orders

destinations:
  # The first clerk takes each order, and the second stands in while that one is away.
  clerk: {url: "trader:Clerk", by: $rank, concurrency: 8}
  accounting: {url: "${OFFICE:-http://127.0.0.1:8082}/accounting", concurrency: 8}
  warehouse: {url: "${OFFICE:-http://127.0.0.1:8082}/warehouse", concurrency: 8}
  control: {url: "${OFFICE:-http://127.0.0.1:8082}/control", concurrency: 8}
  shipping: {url: "${OFFICE:-http://127.0.0.1:8082}/shipping", concurrency: 8}
  archive: {url: "${OFFICE:-http://127.0.0.1:8082}/archive", concurrency: 8}

registry:
  types:
    Clerk: {properties: {rank: number}}
  offers:
    first: {type: Clerk, url: "${OFFICE:-http://127.0.0.1:8082}/first-clerk", properties: {rank: 1}}
    second: {type: Clerk, url: "${OFFICE:-http://127.0.0.1:8082}/second-clerk", properties: {rank: 2}}

services:
  orders:
    to: procedure:order
    reliability:
      dedupe: {key: //o:orderId}

procedures:
  order:
    input:
      order: //o:orderId
    deadline: 1h
    steps:
      - task: accept
        to: clerk
        substitutes: 1
        request: <o:Accept><o:order>{{ $order }}</o:order><o:customer>{{ //o:customer }}</o:customer></o:Accept>
        undo: <o:Reject><o:order>{{ $order }}</o:order></o:Reject>
      - parallel:
          - task: accounting
            to: accounting
            request: <o:Bill><o:order>{{ $order }}</o:order>{{{ //o:line }}}</o:Bill>
            save: {invoice: //o:invoice}
            undo: <o:Refund><o:order>{{ $order }}</o:order><o:invoice>{{ $invoice }}</o:invoice></o:Refund>
          - task: warehouse
            to: warehouse
            request: <o:Pick><o:order>{{ $order }}</o:order>{{{ //o:line }}}</o:Pick>
            undo: <o:PutBack><o:order>{{ $order }}</o:order></o:PutBack>
      - task: control
        to: control
        request: <o:Check><o:order>{{ $order }}</o:order><o:invoice>{{ $invoice }}</o:invoice></o:Check>
        save: {verdict: //o:verdict}
      - choose:
          - when: $verdict != 'ok'
            steps:
              - fail: the order did not pass control
      - task: ship
        to: shipping
        request: <o:Ship><o:order>{{ $order }}</o:order></o:Ship>
        undo: <o:Recall><o:order>{{ $order }}</o:order></o:Recall>
      - task: archive
        to: archive
        request: <o:File><o:order>{{ $order }}</o:order></o:File>
        # No parcel is recalled for the sake of the archive: an operator sees to it.
        on_failure: stop
    reply: |
      <o:PlaceOrderResponse>
        <o:orderId>{{ $order }}</o:orderId><o:status>shipped</o:status><o:invoice>{{ $invoice }}</o:invoice>
      </o:PlaceOrderResponse>

tests:
  an order is billed, picked, checked, shipped and archived:
    request: ../shop/order.xml
    mocks:
      accounting: &billed <Billed xmlns="urn:shop:orders"><invoice>I-7</invoice></Billed>
      control: &passed <Checked xmlns="urn:shop:orders"><verdict>ok</verdict></Checked>
    expect:
      values: {//o:status: shipped, //o:invoice: I-7}
      sent:
        /first-clerk: 1
        accounting: 1
        warehouse: {values: {//o:sku: [kettle, teapot]}}
        control: {values: {//o:invoice: I-7}}
        shipping: 1
        archive: 1

  the second clerk stands in while the first is away:
    request: ../shop/order.xml
    mocks: {/first-clerk: unreachable, accounting: *billed, control: *passed}
    expect:
      sent: {/second-clerk: 1, accounting: 1, warehouse: 1, control: 1, shipping: 1, archive: 1}

  an order that does not pass control is undone:
    request: ../shop/order.xml
    mocks:
      accounting: *billed
      control: <Checked xmlns="urn:shop:orders"><verdict>the sum is wrong</verdict></Checked>
    expect:
      fault: {code: compensated, reason: did not pass control}
      sent:
        /first-clerk: [{values: {count(//o:Accept): 1}}, {values: {count(//o:Reject): 1}}]
        accounting: [{values: {count(//o:Bill): 1}}, {values: {//o:Refund/o:invoice: I-7}}]
        warehouse: 2
        control: 1

  nothing more is done while it is unknown whether the order was shipped:
    request:
      body: ../shop/order.xml
      headers: {Prefer: respond-async}
    mocks: {accounting: *billed, control: *passed, shipping: timeout}
    expect:
      status: 202
      stored: {in-doubt: 1}
      sent: {/first-clerk: 1, accounting: 1, warehouse: 1, control: 1, shipping: 1}
