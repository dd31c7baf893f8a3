from collections.abc import Iterator

from ast_grep_py import SgNode

from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import Code, FileChange
from prparty.syntax.functions import Function, decorators_of
from prparty.syntax.nodes import parts, text_of

_INJECTING = {"Autowired", "Inject", "Resource"}
_NAMING_ANOTHER = {"Lazy", "Qualifier", "Value"}


def check(file: FileChange) -> Iterator[Hit]:
    found = list(_cycles(file.after)) if "@Bean" in file.source.after else []
    known = {(owner, bean.name) for owner, bean, _ in _cycles(file.before)} if found else set()
    for owner, bean, node in found:
        if (owner, bean.name) not in known:
            kind = text_of(node.field("type"))
            yield Hit(
                node,
                title=f"`{owner}` needs the `{kind}` that it makes itself",
                explanation=f"Spring must build `{owner}` before it can call `{bean.name}()`, and needs that bean to "
                "build it. Unless circular references are allowed, the application fails to start.",
                fix=f"Take the `{kind}` as a parameter of the `@Bean` methods that use it.",
            )


def _cycles(code: Code) -> Iterator[tuple[str, Function, SgNode]]:
    for holder in code.document.nodes("class_declaration"):
        members = parts(holder.field("body"))
        beans = {
            text_of(method.field("type")): Function(method, code.grammar)
            for method in members
            if "Bean" in _annotations(method) and "static" not in parts(method)[0].text().split()
        }
        fields = [node for node in members if node.kind() == "field_declaration" and _annotations(node) & _INJECTING]
        constructors = [node for node in members if node.kind() == "constructor_declaration"]
        for node in fields + [parameter for each in constructors for parameter in parts(each.field("parameters"))]:
            bean = beans.get(text_of(node.field("type")))
            if bean and not _annotations(node) & _NAMING_ANOTHER:
                yield text_of(holder.field("name")), bean, node


def _annotations(node: SgNode) -> set[str]:
    return {text_of(annotation.field("name")) for annotation in decorators_of(node)}


_CONFIGURATION = """
    @Configuration
    class MailConfiguration {
      MailConfiguration(%s) {}

      @Bean
      MailSender mailSender() { return new MailSender(); }
    }
    """

RULE = Rule(
    id="self-injected-bean",
    kind="architecture/coupling",
    severity="medium",
    about="""A Spring configuration class is injected with a bean that it defines.

    The class and the bean each need the other first, which Spring Boot refuses by default. A static `@Bean` method,
    and an injection marked `@Lazy` or `@Qualifier`, are left alone.""",
    check=EachFile(check),
    languages={"java"},
    whole_files=True,
    fires=(Example("MailConfiguration.java", _CONFIGURATION % "MailSender sender", _CONFIGURATION % ""),),
    near_misses=(Example("MailConfiguration.java", _CONFIGURATION % "@Lazy MailSender sender", _CONFIGURATION % ""),),
)
