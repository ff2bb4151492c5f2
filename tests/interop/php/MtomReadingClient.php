<?php

declare(strict_types=1);

/**
 * PHP's SoapClient cannot read MTOM. Its users override __doRequest to unpack the reply and put
 * each attachment back as base64, and so does this.
 */
final class MtomReadingClient extends SoapClient
{
    public int $attachments = 0;

    public function __doRequest(
        string $request,
        string $location,
        string $action,
        int $version,
        bool $oneWay = false,
        ?string $uriParserClass = null,
    ): ?string {
        $reply = parent::__doRequest($request, $location, $action, $version, $oneWay);
        $multipart = '/^content-type:\s*multipart\/related.*boundary="([^"]+)"/im';
        if ($reply === null || !preg_match($multipart, $this->__getLastResponseHeaders() ?? '', $type)) {
            return $reply;
        }
        $parts = self::partsById($reply, $type[1]);
        return preg_replace_callback(
            '/<xop:Include[^>]*href="cid:([^"]+)"[^>]*\/>/',
            fn (array $include) => base64_encode($parts[rawurldecode($include[1])]),
            reset($parts),
            count: $this->attachments,
        );
    }

    /** @return array<string, string> */
    private static function partsById(string $reply, string $boundary): array
    {
        $parts = [];
        foreach (array_slice(explode("\r\n--$boundary", "\r\n$reply"), 1, -1) as $part) {
            [$headers, $body] = explode("\r\n\r\n", $part, 2);
            preg_match('/^content-id:\s*<([^>]+)>/im', $headers, $id);
            $parts[$id[1]] = $body;
        }
        return $parts;
    }
}
