(function_declaration name: (_) @name) @function
(assignment_statement
  (variable_list . name: (_) @name)
  (expression_list . value: (function_definition body: (_)? @body))) @function
(field name: (identifier) @name value: (function_definition body: (_)? @body)) @function
(chunk (variable_declaration (assignment_statement (variable_list name: (_) @name))) @variable)
(chunk (assignment_statement (variable_list name: (_) @name)) @variable)

(function_call name: (identifier) @_require arguments: (arguments (string) @module @import) (#eq? @_require "require"))
(assignment_statement
  (expression_list
    (function_call name: (identifier) @_require arguments: (arguments (string) @module) (#eq? @_require "require")))) @import

(comment) @comment
