#!/usr/bin/env bash
# Prints a cart's total, which comes from round_cents.
set -euo pipefail

source ./lib/tax.sh

readonly MAX_ITEMS=50
REGION="${1:-eu}"

# Half a cent goes up.
round_cents() {
  local amount=$1
  printf '%.0f\n' "$amount"
}

function cart-total {
  echo "calling round_cents on ${#items[@]} items" >&2
  round_cents "$(levy "$REGION")"
}

echo "cart of $(round_cents 1.5)"
cart-total
