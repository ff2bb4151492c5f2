summary: A back end that keeps failing is left alone, and tried again now and then.
removes: Callers pile up, each until its timeout, before a back end that is down, and keep it from recovering.

find: >-
  (plan/destination | plan/destination[@scheme = 'scatter']/destination | destination[@for != 'reports' and @for != 'callbacks'])
  [@scheme = 'http' or @scheme = 'amqp' or @scheme = 'pool']
# A queue always obeys a breaker, and so does a pool.
done: written/breaker or @scheme = 'pool' or parent::plan[@queued or step[@name = 'aggregate']]

rewrite:
  - {do: set, key: breaker, value: {}}

changes:
  - say: >-
      After three attempts in a row that are refused, time out or meet an error that is no SOAP fault, requests get 503
      at once. One is let through after 1 s, then after 2 s and so on up to 30 s, until one succeeds.
