# Callers name articles by word, and the back end by number. A spreadsheet has both.

namespaces:
  o: urn:shop:orders

services:
  orders:
    wsdl: ../shop/orders.wsdl
    to: ${SHOP:-http://127.0.0.1:8081}/orders
    request:
      - lookup: {table: articles.csv, node: //o:sku, from: Our code, to: Article}

tests:
  each article gets its number:
    request: ../shop/order.xml
    expect:
      sent:
        /orders:
          values:
            //o:sku: ["007", "0815"]

  an article that the table lacks is refused:
    request:
      body: ../shop/order.xml
      set:
        //o:line[2]/o:sku: toaster
    expect: {fault: rejected, sent: {}}
