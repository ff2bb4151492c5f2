<?php

// The PHP client, driven as clients.py describes. Argument: the WSDL's URL.

declare(strict_types=1);

require __DIR__ . '/MtomReadingClient.php';

function connect(string $wsdl, string $port): MtomReadingClient
{
    $options = [
        'soap_version' => $port === 'Soap12' ? SOAP_1_2 : SOAP_1_1,
        'cache_wsdl' => WSDL_CACHE_NONE,
        'trace' => true,
    ];
    // SoapClient always calls the first port, so its users give it the address of any other.
    if ($port === 'Soap12') {
        preg_match('/name="Soap12".*?location="([^"]+)"/s', file_get_contents($wsdl), $address);
        $options['location'] = html_entity_decode($address[1]);
    }
    return new MtomReadingClient($wsdl, $options);
}

function call(MtomReadingClient $client, stdClass $command): array|stdClass
{
    switch ($command->operation) {
        case 'Describe':
            $reader = ['name' => $command->name, 'card' => $command->card];
            $client->__setSoapHeaders(new SoapHeader('urn:example:archive', 'Reader', $reader));
            return $client->Describe(['shelf' => $command->shelf, 'title' => $command->title]);
        case 'Upload':
            return $client->Upload(['content' => base64_decode($command->content)]);
        case 'Download':
            $content = $client->Download(['sha256' => $command->sha256])->content;
            return ['content' => base64_encode($content), 'attachments' => $client->attachments];
    }
    throw new InvalidArgumentException($command->operation);
}

while ($line = fgets(STDIN)) {
    $command = json_decode($line);
    $client = connect($argv[1], $command->port);
    try {
        $answer = call($client, $command);
    } catch (SoapFault $fault) {
        $answer = [
            'code' => $fault->faultcode,
            'reason' => $fault->faultstring,
            'closed' => $fault->detail->ShelfClosed ?? null,
        ];
    }
    echo json_encode($answer), "\n";
}
