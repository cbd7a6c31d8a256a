; What JavaScript and TypeScript share.

(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(class_declaration name: (_) @name) @class
(method_definition name: [(property_identifier) (private_property_identifier)] @name) @function
(variable_declarator name: (identifier) @name value: (class body: (_) @body)) @class
(variable_declarator
  name: (identifier) @name
  value: [(arrow_function body: (_) @body) (function_expression body: (_) @body)]) @function
(pair
  key: (property_identifier) @name
  value: [(arrow_function body: (_) @body) (function_expression body: (_) @body)]) @function
(pair
  key: (string (string_fragment) @name)
  value: [(arrow_function body: (_) @body) (function_expression body: (_) @body)]
  (#match? @name "^[A-Za-z_$][A-Za-z0-9_$]*$")) @function
(assignment_expression
  left: (member_expression) @name
  right: [(arrow_function body: (_) @body) (function_expression body: (_) @body)]) @function
(assignment_expression
  left: (member_expression) @name
  right: (assignment_expression right: (function_expression body: (_) @body))) @function
(program (_ (variable_declarator name: (identifier) @name) @variable))
(export_statement declaration: (_ (variable_declarator name: (identifier) @name) @variable))

(import_statement source: (string) @module) @import
(export_statement source: (string) @module) @import
(variable_declarator
  value: [
    (call_expression function: (identifier) @_require arguments: (arguments . (string) @module))
    (_ . (call_expression function: (identifier) @_require arguments: (arguments . (string) @module)))
  ]
  (#eq? @_require "require")) @import

(comment) @comment
(decorator) @lead
