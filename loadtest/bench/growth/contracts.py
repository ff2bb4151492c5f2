"""Contracts of any size, and requests for them. The back end's echo is a valid reply."""

from ..client import Request

NAMESPACE = "urn:growth"


def wsdl(operations: int) -> str:
    def each(template: str) -> str:
        return "\n".join(template.replace("#", str(number)) for number in range(operations))

    elements = each(
        '<xs:element name="op#" type="g:Type#"/><xs:complexType name="Type#"><xs:sequence>'
        '<xs:element name="id" type="xs:int"/>'
        '<xs:element name="note#" type="xs:string" minOccurs="0"/></xs:sequence></xs:complexType>'
    )
    messages = each('<message name="m#"><part name="body" element="g:op#"/></message>')
    declared = each(
        '<operation name="op#"><input message="g:m#"/><output message="g:m#"/></operation>'
    )
    bound = each(
        '<operation name="op#"><soap:operation soapAction="urn:op#"/>'
        '<input><soap:body use="literal"/></input><output><soap:body use="literal"/></output>'
        "</operation>"
    )
    return f"""<definitions targetNamespace="{NAMESPACE}" xmlns:g="{NAMESPACE}"
    xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:soap="http://schemas.xmlsoap.org/wsdl/soap/"
    xmlns:xs="http://www.w3.org/2001/XMLSchema">
<types><xs:schema targetNamespace="{NAMESPACE}">{elements}</xs:schema></types>
{messages}
<portType name="All">{declared}</portType>
<binding name="All" type="g:All">
<soap:binding style="document" transport="http://schemas.xmlsoap.org/soap/http"/>{bound}</binding>
<service name="All"><port name="All" binding="g:All">
<soap:address location="http://back-end.invalid/"/></port></service>
</definitions>
"""


def soap(service: str, operation: int) -> Request:
    body = (
        '<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/"><s:Body>'
        f'<g:op{operation} xmlns:g="{NAMESPACE}"><id>7</id></g:op{operation}></s:Body></s:Envelope>'
    )
    headers = {"Content-Type": "text/xml", "SOAPAction": f'"urn:op{operation}"'}
    return Request(body.encode(), headers, f"/{service}")


def in_json(service: str, operation: int) -> Request:
    return Request(b'{"id":7}', {"Content-Type": "application/json"}, f"/{service}/op{operation}")
