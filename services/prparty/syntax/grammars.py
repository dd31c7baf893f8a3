"""The table that lets one analysis serve every language: what each grammar calls the same things."""

from typing import NamedTuple

Kinds = tuple[str, ...]

TYPE_DECLARATIONS: Kinds = ("interface_declaration", "type_alias_declaration", "enum_declaration", "type_spec")


class Grammar(NamedTuple):
    parser: str  # ast-grep's name for the language
    functions: Kinds = ()  # those that can have a name
    closures: Kinds = ()  # those that have one only by being assigned
    classes: Kinds = ()
    calls: Kinds = ()
    members: Kinds = ()  # a.b
    loops: Kinds = ()
    comprehensions: Kinds = ()
    conditionals: Kinds = ()
    catches: Kinds = ()
    returns: Kinds = ()
    assignments: Kinds = ()
    strings: Kinds = ()
    interpolations: Kinds = ()
    comments: Kinds = ("comment",)
    identifiers: Kinds = ("identifier",)
    wrappers: Kinds = ()  # parentheses, casts and awaits, whose value is their operand's


_JAVASCRIPT = Grammar(
    parser="javascript",
    functions=("function_declaration", "generator_function_declaration", "method_definition"),
    closures=("arrow_function", "function_expression", "generator_function"),
    classes=("class_declaration", "abstract_class_declaration", "class"),
    calls=("call_expression", "new_expression"),
    members=("member_expression",),
    loops=("for_statement", "for_in_statement", "while_statement", "do_statement"),
    conditionals=("if_statement", "ternary_expression", "switch_case"),
    catches=("catch_clause",),
    returns=("return_statement",),
    assignments=("variable_declarator", "assignment_expression", "augmented_assignment_expression"),
    strings=("string", "template_string"),
    interpolations=("template_substitution",),
    identifiers=("identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern"),
    wrappers=(
        *("parenthesized_expression", "await_expression", "non_null_expression"),
        *("as_expression", "satisfies_expression"),
    ),
)

GRAMMARS = {
    "javascript": _JAVASCRIPT,
    "typescript": _JAVASCRIPT._replace(parser="typescript"),
    "tsx": _JAVASCRIPT._replace(parser="tsx"),
    "python": Grammar(
        parser="python",
        functions=("function_definition",),
        closures=("lambda",),
        classes=("class_definition",),
        calls=("call",),
        members=("attribute",),
        loops=("for_statement", "while_statement"),
        comprehensions=("list_comprehension", "set_comprehension", "dictionary_comprehension", "generator_expression"),
        conditionals=("if_statement", "elif_clause", "conditional_expression", "case_clause"),
        catches=("except_clause",),
        returns=("return_statement",),
        assignments=("assignment", "augmented_assignment", "named_expression"),
        strings=("string",),
        interpolations=("interpolation",),
        wrappers=("parenthesized_expression", "await"),
    ),
    "go": Grammar(
        parser="go",
        functions=("function_declaration", "method_declaration"),
        closures=("func_literal",),
        calls=("call_expression",),
        members=("selector_expression",),
        loops=("for_statement",),
        conditionals=("if_statement", "expression_case", "type_case", "communication_case"),
        returns=("return_statement",),
        assignments=("short_var_declaration", "assignment_statement", "var_spec", "const_spec"),
        strings=("interpreted_string_literal", "raw_string_literal"),
        wrappers=("parenthesized_expression", "type_assertion_expression"),
    ),
    "java": Grammar(
        parser="java",
        functions=("method_declaration", "constructor_declaration"),
        closures=("lambda_expression",),
        classes=("class_declaration", "interface_declaration", "enum_declaration", "record_declaration"),
        calls=("method_invocation", "object_creation_expression"),
        members=("field_access",),
        loops=("for_statement", "enhanced_for_statement", "while_statement", "do_statement"),
        conditionals=("if_statement", "ternary_expression", "switch_label"),
        catches=("catch_clause",),
        returns=("return_statement",),
        assignments=("variable_declarator", "assignment_expression", "resource"),
        strings=("string_literal",),
        comments=("line_comment", "block_comment"),
        wrappers=("parenthesized_expression", "cast_expression"),
    ),
    "ruby": Grammar(
        parser="ruby",
        functions=("method", "singleton_method"),
        closures=("block", "do_block"),
        classes=("class", "module", "singleton_class"),
        calls=("call",),
        members=("scope_resolution",),
        loops=("for", "while", "until", "while_modifier", "until_modifier"),
        conditionals=("if", "unless", "elsif", "if_modifier", "unless_modifier", "conditional", "when"),
        catches=("rescue",),
        returns=("return",),
        assignments=("assignment", "operator_assignment"),
        strings=("string", "heredoc_body", "subshell"),
        interpolations=("interpolation",),
        identifiers=("identifier", "instance_variable"),
        wrappers=("parenthesized_statements",),
    ),
    "workflow": Grammar(parser="yaml"),
    **{
        language: Grammar(parser=language)
        for language in (
            *("html", "markdown", "yaml", "json", "css", "bash", "c", "cpp", "csharp"),
            *("rust", "php", "kotlin", "swift", "scala", "lua", "elixir"),
        )
    },
}
NO_GRAMMAR = Grammar(parser="", comments=(), identifiers=())
