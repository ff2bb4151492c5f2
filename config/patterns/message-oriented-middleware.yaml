summary: A direct call becomes a queued one.
removes: A request is refused, or lost, because its back end is down or the bus stops.

find: self::service[not(written/serves)]/plan[destination]
done: >-
  @queued
  or (../upstream[@queued or @consumes] and not(../entrance))
  or not(destination[not(@scheme = 'queue' or @scheme = 'topic' or @scheme = 'aggregate' or @scheme = 'procedure')])

requires:
  - that: not(step[@listens])
    else: "`{{ step[@listens]/@name }}` in {{ @name }} would never see a reply; choose other operations with --operation"
  - that: not(step[@splits]/following-sibling::step[@answers])
    else: "`{{ step[@splits]/following-sibling::step[@answers]/@name }}` answers parts of a split, which cannot be stored"
  - that: $operation or not(written/reliability[@own and not(*)])
    else: "its `reliability: {}` turns the service's off; to queue it all the same, add --operation {{ @name }}"
  - that: not(downstream[@queued and not(@placed)])
    else: "it sends to the service {{ downstream[@queued and not(@placed)]/@name }}, which has a queue, and a path can have only one"
  - that: not(../upstream[@queued or @consumes])
    else: "the service {{ ../upstream[@queued or @consumes]/@name }} sends to it from a queue, and a path can have only one"
  - that: ../@callers or not(downstream[@callers] or destination/written/federation)
    else: "it would store requests for a service that lists `callers`, so it must list them too; `[anyone]` will do"

rewrite:
  - {do: set, key: reliability.queue, value: {}, before: [operations]}

changes:
  - say: >-
      A caller waits up to 30 s for the real reply. After that, or while the back end is down, it gets the fault
      `pending` and an address to poll, and the request is still delivered.
  - when: not(step[@name = 'dedupe'] or @idempotent)
    say: A caller who sends again after `pending` has its request carried out twice; see idempotent-receiver.
  - when: operation[@one_way]
    say: A one-way operation, such as {{ operation[@one_way]/@name }}, gets 202 before the back end has seen it.
  - when: ../entrance[@scheme = 'http']
    say: >-
      Callers who use NTLM or Negotiate are refused, and so is a wsa:ReplyTo that is not anonymous, until you list it
      under `callbacks`.
  - say: >-
      Requests are kept in the `store`, and may be sent after a token or a timestamp in them has expired. One that may
      have been carried out waits for an operator in `wsmb queue`.
  - when: destination[not(written/concurrency)]
    say: A destination without `concurrency` gets at most 16 requests at a time from the queue.
