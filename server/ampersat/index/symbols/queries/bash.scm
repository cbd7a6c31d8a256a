(function_definition name: (_) @name) @function
(program (variable_assignment name: (variable_name) @name) @variable)
(program (declaration_command (variable_assignment name: (variable_name) @name)) @variable)

(command name: (command_name) @_source . argument: (_) @module @import (#any-of? @_source "source" "."))

(comment) @comment
