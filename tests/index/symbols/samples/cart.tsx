// Totals come from roundCents.
import React, { useState } from "react";
import { Row } from "@/components/Row";

interface Props {
  items: Item[];
}

/** Half a cent goes up. */
const roundCents = (amount: number) => Math.round(amount * 100) / 100;

export const Badge = React.memo(({ count }: { count: number }) => <b>{count}</b>);

export default function CartView({ items }: Props) {
  const [open, setOpen] = useState(false);
  const toggle = () => {
    setOpen(!open);
  };
  return (
    <ul title="roundCents" onClick={toggle}>
      {items.map((item) => (
        <Row key={item.id} price={roundCents(item.price)} />
      ))}
    </ul>
  );
}
