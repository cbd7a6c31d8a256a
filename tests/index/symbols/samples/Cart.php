<?php

namespace Shop\Carts;

use Shop\Tax\Levy;
use Shop\Storage\{Record, Tracked};

require_once 'bootstrap.php';

/**
 * Half a cent goes up.
 */
function roundCents(float $amount): int
{
    return (int) round($amount);
}

interface Priced
{
    public function total(string $region): int;
}

// Totals come from roundCents.
#[Entity]
final class Cart extends Record implements Priced
{
    use Tracked;

    public const MAX_ITEMS = 50;

    private array $items = [];

    #[Timed('roundCents')]
    public function total(string $region): int
    {
        return roundCents(Levy::on($this->items, $region));
    }
}

enum State: string
{
    case Open = 'open';
}
