summary: A request that is sent again gets the first one's outcome.
removes: A caller who resends after a timeout has its request carried out twice.

parameters:
  key: {about: "an XPath that tells requests apart, such as //o:orderId; default: the message's id"}

find: self::service[not(written/serves)]/plan[destination]
done: >-
  step[@name = 'dedupe']
  or (not($operation) and (@idempotent or not(destination[not(@idempotent)])))

requires:
  - that: not(step[@listens])
    else: "`{{ step[@listens]/@name }}` in {{ @name }} would never see a reply; choose other operations with --operation"
  - that: not(step[@splits]/following-sibling::step[@answers])
    else: "`{{ step[@splits]/following-sibling::step[@answers]/@name }}` answers parts of a split, which cannot be stored"
  - that: $operation or not(written/reliability[@own and not(*)])
    else: "its `reliability: {}` turns the service's off; to dedupe it all the same, add --operation {{ @name }}"
  - that: ../@callers or not(downstream[@callers] or destination/written/federation)
    else: "it would store requests for a service that lists `callers`, so it must list them too; `[anyone]` will do"
  - that: not($key) or ../@contract or @name != 'every operation'
    else: "with a `key`, an operation that only reads would repeat its first answer; give the service a `wsdl` or `operations`, and name one with --operation"
  - that: not($key) or $operation or (count(../plan) = 1 and count(operation) < 2)
    else: "with a `key`, an operation that only reads would repeat its first answer for a day; name one with --operation"

rewrite:
  # Callers who send no id go on as before.
  - {do: set, key: reliability.dedupe, value: {key: $key, required: false}, before: [operations]}

changes:
  - when: not($key)
    say: >-
      Only a request with a wsa:MessageID, an Idempotency-Key header or an AMQP message_id is protected. Others pass
      as before; once all callers send one, take out `required: false`.
  - when: $key
    say: "A request with nothing at {{ $key }} passes as before; to refuse it, take out `required: false`."
  - when: $key and translate($key, ':$(*@', '') = $key
    say: >-
      {{ $key }} has no prefix, so it finds only elements that are in no namespace. If yours are in one, no request is
      protected; add its prefix to `namespaces`, and use it.
  - say: >-
      For 24 h, a request with a known key gets the first reply again, or the fault `key-reused` if its content differs.
      Requests and replies are kept in the `store` for that long.
  - when: not(@queued) and ../entrance[@scheme = 'http']
    say: A request that has a key is refused if it uses NTLM or Negotiate.
  - when: not(@queued)
    say: After a timeout, resends get the same fault until an operator resolves the doubt in `wsmb queue`.
