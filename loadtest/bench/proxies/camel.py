"""Apache Camel. Its JVM is tuned here, and its routes in camel/."""

import shutil
from contextlib import AbstractContextManager

from ..process import Process, listens, output_of, serving
from ..rig import CONTRACT, LOADTEST, OUTPUT, Rig
from ..scenarios import Scenario

_SOURCES = LOADTEST / "camel"
_JARS = OUTPUT / "camel" / "jars"
_CLASSES = OUTPUT / "camel" / "classes"
_CLASSPATH = f"{_CLASSES}:{CONTRACT}:{_JARS}/*"

_XERCES = "com.sun.org.apache.xerces.internal"
_JVM_OPTIONS = [
    # On one core a concurrent collector only adds barriers. A larger young generation is no faster.
    "-XX:+UseSerialGC",
    "-Xms128m",
    "-Xmn64m",
    "-Xmx1g",
    # The warm-up watches the compiler's threads, so they must not come and go.
    "-XX:-UseDynamicNumberOfCompilerThreads",
    "-Dio.netty.leakDetection.level=disabled",
    "-Dio.netty.buffer.checkAccessible=false",
    "-Dio.netty.buffer.checkBounds=false",
    # Unless they are named, JAXP searches the class path for these whenever it needs one.
    f"-Djavax.xml.parsers.SAXParserFactory={_XERCES}.jaxp.SAXParserFactoryImpl",
    f"-Djavax.xml.parsers.DocumentBuilderFactory={_XERCES}.jaxp.DocumentBuilderFactoryImpl",
    "-Djavax.xml.transform.TransformerFactory="
    "com.sun.org.apache.xalan.internal.xsltc.trax.TransformerFactoryImpl",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
]


class Camel:
    name = "camel"
    compiler_threads: str | None = "CompilerThre"

    def __init__(self) -> None:
        pom, fetched = _SOURCES / "pom.xml", _JARS / "pom.xml"
        if not fetched.exists() or fetched.read_bytes() != pom.read_bytes():
            shutil.rmtree(_JARS, ignore_errors=True)
            goal = ["dependency:copy-dependencies", f"-DoutputDirectory={_JARS}"]
            output_of(["mvn", "--batch-mode", "--quiet", "--file", pom, *goal])
            shutil.copy(pom, fetched)
        sources = _SOURCES.glob("*.java")
        output_of(["javac", "-proc:none", "-cp", _CLASSPATH, "-d", _CLASSES, *sources])

    def version(self) -> str:
        release = next(_JARS.glob("camel-api-*.jar")).stem.removeprefix("camel-api-")
        return f"Camel {release} on {output_of(['java', '--version']).splitlines()[0]}"

    def serve(self, rig: Rig, scenario: Scenario, port: int) -> AbstractContextManager[Process]:
        arguments = [scenario.name, str(port), rig.back_end]
        return serving(
            ["java", *_JVM_OPTIONS, "-cp", _CLASSPATH, "Proxy", *arguments],
            rig.proxy_core,
            rig.folder(f"camel-{scenario.name}") / "camel.log",
            lambda: listens(port),
        )
