summary: A back end that keeps failing is left alone, and tried again now and then.
removes: Callers pile up, each until its timeout, before a back end that is down, and keep it from recovering.

# A queue always obeys a breaker, and so does a pool.
find: .//destination[@scheme = 'http' or @scheme = 'amqp' or @scheme = 'pool'][not(@for = 'reports' or @for = 'callbacks')]
done: >-
  written/breaker
  or ancestor-or-self::destination[@scheme = 'pool' or @scheme = 'topic' or @scheme = 'procedure']
  or (ancestor::plan[@queued or step[@name = 'aggregate']] and not(parent::destination))

rewrite:
  - {do: set, key: breaker, value: {}}

changes:
  - say: >-
      After three attempts in a row that are refused, time out or meet an error that is no SOAP fault, requests get 503
      at once. One is let through after 1 s, then after 2 s and so on up to 30 s, until one succeeds.
